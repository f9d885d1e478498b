"""What the admin's pages need in order to stay quick on large tables and to write through actions."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from runtime.errors import Refusal

MOST_COUNTED = 5000


class CappedPaginator(Paginator):
    @cached_property
    def count(self) -> int:
        return self.object_list.values("pk")[:MOST_COUNTED].count()  # type: ignore[attr-defined]


class LargeTable(admin.ModelAdmin):
    """Newest first, and never counted or sorted whole."""

    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ()
    ordering = ["-pk"]
    list_per_page = 50


class NoAdding(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


class ReadOnly(NoAdding):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class Permanent(admin.ModelAdmin):
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class OneRow(NoAdding, Permanent):
    """Settings for the whole site: the list leads straight to their form."""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        row = self.model.objects.first() or self.model.objects.get_or_create(pk=1)[0]
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_change", row.pk)


class SavesChanges(admin.ModelAdmin):
    """For rows that others write too: saving the whole of one could bring back an old password, or a revoked key."""

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        columns = {field.name for field in self.opts.concrete_fields if not field.many_to_many}
        obj.save(update_fields=columns.intersection(form.changed_data) if change else None)


class TestsConnections(admin.ModelAdmin):
    """For something outside, with an `api_key`. It is tested when it is saved, and on request."""

    actions = ["test_connections"]

    @admin.action(description=_("Test the connection"), permissions=["change"])
    def test_connections(self, request: HttpRequest, rows: Iterable[Any]) -> None:
        for row in rows:
            self.test_connection(request, row)

    def test_connection(self, request: HttpRequest, row: Any) -> None:
        """Leaves a message about how it went."""
        raise NotImplementedError

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        request.saved_row = obj

    @method_decorator(sensitive_post_parameters("api_key"))
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        response = super().changeform_view(request, *args, **kwargs)
        # Only now is the transaction over, which on SQLite would hold up every writer during the test.
        if (saved := getattr(request, "saved_row", None)) and getattr(saved, "is_enabled", True):
            self.test_connections(request, self.model.objects.filter(pk=saved.pk))
        return response


class ThroughActions(admin.ModelAdmin):
    """Shows an action's refusal, and leaves to it what else goes with a deletion."""

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        for each in queryset:
            self.delete_model(request, each)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would load and list every row that depends on them."""
        forbidden = {str(self.opts.verbose_name) for each in objs if not self.has_delete_permission(request, each)}
        return list(map(str, objs)), {self.opts.verbose_name_plural: len(objs)}, forbidden, []

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            messages.error(request, refusal.message)
            return HttpResponseRedirect(request.get_full_path())
