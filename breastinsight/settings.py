"""Django settings. Whatever a site may change is a BREASTINSIGHT_* variable (docs/running.md)."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from breastinsight import data_folder
from breastinsight.accounts.roles import Role

django_stubs_ext.monkeypatch()
env = environ.Env()
env.prefix = "BREASTINSIGHT_"

DATA_DIR = data_folder.location()
SECRET_KEY = env.str("SECRET_KEY", "") or data_folder.secret_key(DATA_DIR)
HOST = env.str("HOST", "127.0.0.1")
PORT = env.int("PORT", 8000)
# The address that users type, when a proxy stands in front.
SITE_URL = env.str("URL", f"http://127.0.0.1:{PORT}").rstrip("/")
WEB_PROCESSES = env.int("WEB_PROCESSES", 1)
WEB_APP_DIR = Path(__file__).parent / "web"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django_celery_beat",
    "django_filters",
    "drf_spectacular",
    "oauth2_provider",
    "rest_framework",
    "breastinsight",
    "breastinsight.accounts",
    "breastinsight.audit",
    "breastinsight.studies",
    "breastinsight.registry",
    "breastinsight.analyses",
    "breastinsight.reviews",
    "breastinsight.quality",
    "breastinsight.rounds",
    "breastinsight.serving",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "breastinsight.middleware.private_responses",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "breastinsight.urls"
USE_I18N = False
TIME_ZONE = env.str("TIME_ZONE", "UTC")

# Storage

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SQLITE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / "database.sqlite3",
    # IMMEDIATE makes writers queue. Without it, a transaction that reads and then writes fails.
    "OPTIONS": {
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA mmap_size=2000000000"
        ),
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
    },
}
DATABASE = env.db_url("DATABASE_URL") if env.str("DATABASE_URL", "") else SQLITE
DATABASES = {"default": {**DATABASE, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
MEDIA_ROOT = DATA_DIR / "files"
STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        # Names are unique ids; two requests that make one thumbnail write the same bytes.
        "OPTIONS": {"allow_overwrite": True},
    },
}
SCRATCH_DIR = FILE_UPLOAD_TEMP_DIR = DATA_DIR / "tmp"
# That folder is made when a command needs it, which `check` does not.
SILENCED_SYSTEM_CHECKS = ["files.E001"]
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.TemporaryFileUploadHandler"]
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 5000
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
WHITENOISE_ROOT = WEB_APP_DIR if WEB_APP_DIR.is_dir() else None
WHITENOISE_IMMUTABLE_FILE_TEST = r"^/assets/"

# Sign-in

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}", "OPTIONS": options}
    for name, options in [
        ("MinimumLengthValidator", {"min_length": 10}),
        ("CommonPasswordValidator", {}),
        ("NumericPasswordValidator", {}),
        ("UserAttributeSimilarityValidator", {}),
    ]
]
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(SITE_URL).hostname]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
SESSION_COOKIE_AGE = 12 * 3600
# Cookies ignore ports, so without this two sites on one host would sign each other out.
SESSION_COOKIE_NAME = f"breastinsight-{PORT}"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SITE_URL.startswith("https:")
OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth2_provider.Application"
OAUTH2_PROVIDER = {
    "SCOPES": dict(Role.choices),
    "SCOPES_BACKEND_CLASS": "breastinsight.accounts.oauth.RoleScopes",
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
}

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "breastinsight.accounts.oauth.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["breastinsight.accounts.policy.DeclaredPolicy"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "breastinsight.api.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "breastinsight.api.handle_exception",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
    "NUM_PROXIES": env.int("PROXIES", 0),
}
SPECTACULAR_SETTINGS = {
    "TITLE": "BreastInsight",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SERVE_INCLUDE_SCHEMA": False,
    "OAUTH2_FLOWS": ["clientCredentials"],
    "OAUTH2_TOKEN_URL": "/oauth/token/",
    # Enums stay where they are used, so that two fields of one name never clash.
    "POSTPROCESSING_HOOKS": [],
}

# Background work

ROUND_DEADLINE = min(max(env.int("ROUND_DEADLINE", 3600), 5), 86400)
CELERY_BROKER_URL = env.str("BROKER_URL", "") or "filesystem://localhost"
if CELERY_BROKER_URL.startswith("filesystem:"):
    CELERY_BROKER_TRANSPORT = "breastinsight.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(DATA_DIR / "queue/messages"),
        "data_folder_out": str(DATA_DIR / "queue/messages"),
        "control_folder": str(DATA_DIR / "queue/control"),
        # Seconds. The default, 1, would be most of the time from upload to result.
        "polling_interval": 0.05,
    }
CELERY_TASK_DEFAULT_QUEUE = "training"
CELERY_TASK_ROUTES = {"breastinsight.analyses.*": {"queue": "analysis"}}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_REDIRECT_STDOUTS = False
CELERY_TIMEZONE = TIME_ZONE
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SCHEDULE = {
    "Resume waiting analyses": {
        "task": "breastinsight.analyses.tasks.analyse_waiting",
        "schedule": 30,
        "options": {"expire_seconds": 30},
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "breastinsight": {"level": env.str("LOG_LEVEL", "INFO").upper()},
        "django.request": {"level": "ERROR"},
        # pydicom's warnings quote the values that they doubt, names among them.
        "pydicom": {"level": "CRITICAL"},
    },
}
