from accounts.models.audit import AuditEvent
from accounts.models.credentials import ApiKey, Invite, Login
from accounts.models.two_factor import Authenticator, RecoveryCode, SignInRules
from accounts.models.usage import SiteLimits, UsageBucket, UsageRecord
from accounts.models.user import User

__all__ = [
    "ApiKey",
    "AuditEvent",
    "Authenticator",
    "Invite",
    "Login",
    "RecoveryCode",
    "SignInRules",
    "SiteLimits",
    "UsageBucket",
    "UsageRecord",
    "User",
]
