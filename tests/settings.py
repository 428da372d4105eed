"""The product's settings, on a data folder that lasts as long as the test run."""

import atexit
import os
import shutil
import tempfile

from breastinsight import data_folder

os.environ["BREASTINSIGHT_DATA_DIR"] = tempfile.mkdtemp(prefix="breastinsight-tests-")
atexit.register(shutil.rmtree, os.environ["BREASTINSIGHT_DATA_DIR"], ignore_errors=True)
data_folder.prepare(data_folder.location())

from breastinsight.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_TASK_ALWAYS_EAGER = True
CELERY_TASK_EAGER_PROPAGATES = True
