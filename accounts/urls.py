from django.urls import path

from accounts.api import auth, credentials, profile, two_factor, usage

urlpatterns = [
    path("api/auth/csrf/", auth.Csrf.as_view()),
    path("api/auth/register/", auth.Register.as_view()),
    path("api/auth/login/", auth.LogIn.as_view()),
    path("api/auth/refresh/", auth.Refresh.as_view()),
    path("api/auth/logout/", auth.LogOut.as_view()),
    path("api/auth/reset/", auth.Reset.as_view()),
    path("api/auth/password/", auth.Password.as_view()),
    path("api/auth/delete/", auth.DeleteAccount.as_view()),
    path("api/auth/deleted/", auth.Deleted.as_view()),
    path("api/auth/code/", two_factor.Code.as_view()),
    path("api/auth/two-factor/", two_factor.TwoFactor.as_view()),
    path("api/auth/two-factor/secret/", two_factor.Secret.as_view()),
    path("api/auth/two-factor/off/", two_factor.TurnOff.as_view()),
    path("api/auth/two-factor/recovery-codes/", two_factor.RecoveryCodes.as_view()),
    path("api/auth/me/", profile.Me.as_view()),
    path("api/usage/", usage.MyUsage.as_view()),
    path("api/keys/", credentials.Keys.as_view({"get": "list", "post": "create"})),
    path("api/keys/<int:pk>/", credentials.Keys.as_view({"patch": "partial_update", "delete": "destroy"})),
    path("api/devices/", credentials.Devices.as_view({"get": "list"})),
    path("api/devices/<int:pk>/", credentials.Devices.as_view({"delete": "destroy"})),
]
