import uuid

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import make_password
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower

from breastinsight.accounts.roles import Role


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def create_superuser(self, username: str, password: str | None, name: str = "") -> "User":
        """An account with every role. `createsuperuser` calls this too."""
        return self.create(
            username=username, name=name, roles=Role.values, password=make_password(password)
        )


class User(AbstractBaseUser):
    """Never deleted, only disabled: reads and audit events keep their author."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    name = models.CharField(max_length=150, blank=True)
    roles = models.JSONField(default=list, help_text="Values of Role.")
    read_first = models.BooleanField(
        default=False, help_text="Withhold the model's answer until this reader commits."
    )
    answers_exported_at = models.DateTimeField(
        null=True, help_text="No read of a study older than this counts as made before the answer."
    )
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = UserManager()

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [models.UniqueConstraint(Lower("username"), name="username_any_case")]

    def __str__(self) -> str:
        return self.name or self.username

    @property
    def reads_first(self) -> bool:
        """Only a radiologist can commit to a read, so the mode binds nobody else."""
        return self.read_first and Role.RADIOLOGIST in self.roles


class ClientGrant(models.Model):
    """The roles that a user lent to one of their OAuth clients."""

    client = models.OneToOneField(
        "oauth2_provider.Application", models.CASCADE, primary_key=True, related_name="role_grant"
    )
    roles = models.JSONField(default=list)

    def __str__(self) -> str:
        return str(self.pk)
