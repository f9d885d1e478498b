import unicodedata
from datetime import timedelta

import accounts.models.user
import django.db.models.deletion
import django.utils.timezone
import runtime.fields
from django.conf import settings
from django.db import migrations, models

# All that someone who is not staff can do.
OWN_ACTIONS = [
    *("sign_in", "sign_in_failed", "sign_out", "refresh_token_reused", "password_changed", "password_reset", "export"),
    *("key_created", "key_revoked", "sso_linked", "sso_unlinked"),
    *("message_deleted", "conversation_deleted", "end_user_deleted", "account_deleted"),
]


def fill_names(apps, schema_editor):
    users, events = apps.get_model("accounts", "User").objects, apps.get_model("accounts", "AuditEvent").objects
    for pk, name, is_staff in list(users.values_list("pk", "username", "is_staff")):
        users.filter(pk=pk).update(folded_name=unicodedata.normalize("NFKC", name).casefold())
        events.filter(actor=pk).exclude(action__in=[] if is_staff else OWN_ACTIONS).update(staff_name=name)


def forget_deleted_accounts(apps, schema_editor):
    users, events = apps.get_model("accounts", "User").objects, apps.get_model("accounts", "AuditEvent").objects
    events.filter(actor=None).exclude(action="sign_in_failed").update(address="")
    failures = events.filter(action="sign_in_failed")
    for target in set(failures.exclude(target="").values_list("target", flat=True)):
        if not users.filter(pk=target.split()[1]).exists():
            failures.filter(target=target).update(address="")
    # An invite was marked as used just after its account was made.
    used = apps.get_model("accounts", "Invite").objects.exclude(used_at=None)
    for invite in used.order_by("used_at"):
        made = users.filter(date_joined__range=(invite.used_at - timedelta(minutes=1), invite.used_at))
        invite.used_by = (
            made.exclude(pk__in=used.exclude(used_by=None).values("used_by")).order_by("date_joined").last()
        )
        invite.note = invite.note if invite.used_by else ""
        invite.save()


def limit_keys(apps, schema_editor):
    keys, chats = apps.get_model("accounts", "ApiKey").objects, apps.get_model("conversations", "Conversation").objects
    keys.filter(user__is_active=False).update(enabled=False)
    for key in keys.exclude(end_user=""):
        theirs = chats.filter(account=key.user_id, scope__end_user=key.end_user).exclude(assistant=None)
        key.assistants = sorted(set(theirs.values_list("assistant", flat=True)))
        key.save()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("conversations", "0002_facts_version"),
    ]

    operations = [
        migrations.CreateModel(
            name="Authenticator",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("sealed_secret", models.TextField()),
                (
                    "last_step",
                    models.PositiveBigIntegerField(help_text="The half minute of the last code used, since 1970."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="SignInRules",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "two_factor",
                    models.CharField(
                        choices=[
                            ("nobody", "Nobody"),
                            ("staff", "Administrators and other staff"),
                            ("everyone", "Everyone"),
                        ],
                        default="nobody",
                        help_text="Those who lack it are signed out within 15 minutes, and set it up at their next sign-in.",
                        max_length=10,
                        verbose_name="require two-factor sign-in of",
                    ),
                ),
            ],
            options={
                "verbose_name": "sign-in rules",
                "verbose_name_plural": "sign-in rules",
            },
        ),
        migrations.AlterModelManagers(
            name="user",
            managers=[
                ("objects", accounts.models.user.Users()),
            ],
        ),
        migrations.AddField(
            model_name="apikey",
            name="assistants",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="The only ones that a key with an end user reaches.",
                verbose_name="assistants",
            ),
        ),
        migrations.AddField(
            model_name="apikey",
            name="enabled",
            field=models.BooleanField(default=True, verbose_name="switched on"),
        ),
        migrations.AddField(
            model_name="auditevent",
            name="staff_name",
            field=models.CharField(blank=True, editable=False, max_length=150),
        ),
        migrations.AddField(
            model_name="invite",
            name="used_by",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="used by",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="closed_at",
            field=models.DateTimeField(db_index=True, editable=False, null=True, verbose_name="being deleted since"),
        ),
        migrations.AddField(
            model_name="user",
            name="credentials_stamp",
            field=models.CharField(
                blank=True, editable=False, help_text="New whenever the account's credentials are ended.", max_length=16
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="folded_name",
            field=runtime.fields.ExactCharField(blank=True, db_index=True, editable=False, max_length=450),
        ),
        migrations.AddField(
            model_name="user",
            name="two_factor_required",
            field=models.BooleanField(default=False, verbose_name="require two-factor sign-in"),
        ),
        migrations.CreateModel(
            name="RecoveryCode",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                (
                    "authenticator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recovery_codes",
                        to="accounts.authenticator",
                    ),
                ),
            ],
        ),
        migrations.RunPython(fill_names, migrations.RunPython.noop),
        migrations.RunPython(forget_deleted_accounts, migrations.RunPython.noop),
        migrations.RunPython(limit_keys, migrations.RunPython.noop),
    ]
