"""A form that was opened before someone else's change must not write its old values over that change."""

from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _


class RefusesStaleForms:
    """Each change form carries a digest of the values that it was opened with, its inline rows' included."""

    def get_form(self: Any, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change=change, **options)  # type: ignore[misc]
        if not change:
            return form
        shown = [form(instance=obj)]
        for formset, _inline in self.get_formsets_with_inlines(request, obj):
            shown += formset(instance=obj).initial_forms
        current = salted_hmac(__name__, repr(list(map(_values, shown)))).hexdigest()

        class Checked(form):  # type: ignore[misc, valid-type]
            version = request.POST.get("_version", current)

            def clean(self) -> Any:
                if self.version != current:
                    message = _("This was changed after you opened it, so nothing was saved. Open it again.")
                    raise forms.ValidationError(message, "conflict")
                return super().clean()

        return Checked

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **options: Any) -> Any:
        response = super().render_change_form(request, context, *args, **options)  # type: ignore[misc]
        if context["adminform"].form.has_error(NON_FIELD_ERRORS, "conflict"):
            response.status_code = 409
        return response


def _values(form: forms.ModelForm) -> list[Any]:
    """Rows by their keys, and in one order."""
    values = [(field, form.initial.get(name)) for name, field in form.fields.items()]
    return [
        sorted(row.pk for row in value or ()) if isinstance(field, forms.ModelMultipleChoiceField) else value
        for field, value in values
    ]
