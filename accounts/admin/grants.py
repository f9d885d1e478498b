from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models.grants import Shareable


class GrantForm(forms.ModelForm):
    # Ticked on purpose, so that a row that was left blank shares nothing.
    everyone = forms.BooleanField(label=_("Everyone"), required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial["everyone"] = bool(self.instance.pk) and not any(self.instance.audience)

    def clean(self) -> None:
        if sum(bool(self.cleaned_data.get(name)) for name in ("user", "group", "everyone")) != 1:
            raise forms.ValidationError(_("Choose a user, a group or everyone."))


class GrantInline(admin.TabularInline):
    """Whoever may change the thing may share it."""

    form = GrantForm
    fields = ["user", "group", "everyone", "can_edit"]
    raw_id_fields = ["user"]
    extra = 0

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.admin_site.get_model_admin(self.parent_model).has_change_permission(request, obj)

    has_add_permission = has_delete_permission = has_change_permission


@admin.display(description=_("shared with"))
def shared_with(thing: Shareable) -> str:
    return ", ".join(map(str, thing.grants.all()))
