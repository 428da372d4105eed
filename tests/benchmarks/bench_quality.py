"""How the quality page's two requests grow with a site's studies, on SQLite."""

import os
import time

import django

SIZES = (1_000, 10_000, 100_000)
REQUESTS = ("quality/", "quality/?modality=mammography&age_band=50-59", "quality/drift/")


def measure(client, path):
    """The least of five times, in seconds, and the number of queries."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    times = []
    for _ in range(5):
        with CaptureQueriesContext(connection) as queries:
            started = time.perf_counter()
            response = client.get(f"/api/v1/{path}")
            times.append(time.perf_counter() - started)
        assert response.status_code == 200
    return min(times), len(queries)


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command
    from django.test import Client

    from breastinsight.accounts.models import User
    from tests.history import add_history

    call_command("migrate", verbosity=0)
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create(username="reader", roles=["radiologist"]))
    results, have = {path: [] for path in REQUESTS}, 0
    for size in SIZES:
        for modality in ("ultrasound", "mammography"):
            add_history((size - have) // 2, seed=size, modality=modality)
        have = size
        for path in REQUESTS:
            results[path].append(measure(client, path))
    for path, measured in results.items():
        print(f"GET {path}")
        for size, (seconds, queries) in zip(SIZES, measured, strict=True):
            print(f"  {size:>7,} studies in a year: {1000 * seconds:4.0f} ms, {queries} queries")
        ratio = measured[-1][0] / measured[-2][0]
        print(f"  ten times the studies take {ratio:.1f}x the time (target: at most 10x)")


if __name__ == "__main__":
    main()
