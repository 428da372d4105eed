import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    """Apart from the first, because the OAuth tables need the user's table before this one."""

    dependencies = [
        ('accounts', '0001_initial'),
        ('oauth2_provider', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ClientGrant',
            fields=[
                ('client', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='role_grant', serialize=False, to=settings.OAUTH2_PROVIDER_APPLICATION_MODEL)),
                ('roles', models.JSONField(default=list)),
            ],
        ),
    ]
