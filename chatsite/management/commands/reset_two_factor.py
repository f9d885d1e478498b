from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from accounts import audit, two_factor
from accounts.models import AuditEvent, User


class Command(BaseCommand):
    help = "Removes a user's authenticator app and recovery codes, and signs them out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        if (user := User.objects.named(username)) is None:
            raise CommandError(f"There is no user {username}.")
        two_factor.reset(user)
        AuditEvent.objects.create(action="two_factor_reset", target=audit.label(user))
        self.stdout.write(f"{user} can now sign in without a code, and set up a new app.")
