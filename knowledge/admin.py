from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from accounts import audit
from accounts.admin.grants import GrantInline, shared_with
from conversations.admin.privacy import may_read
from knowledge import actions
from knowledge.cleanup import delete_collection, delete_document
from knowledge.models import NAMED, Collection, CollectionGrant, Document, Status, UnansweredQuestion
from runtime.admin import ReadOnly, ThroughActions
from runtime.errors import Refusal


class DeletesInTurn(ThroughActions):
    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        delete_collection(obj) if isinstance(obj, Collection) else delete_document(obj)


class Grants(GrantInline):
    model = CollectionGrant


@admin.register(Collection)
class CollectionAdmin(DeletesInTurn):
    list_display = ["name", "owner", shared_with, "documents", "created_at"]
    list_filter = ["grants__group"]
    search_fields = ["name", "owner__username"]
    raw_id_fields = ["owner"]
    inlines = [Grants]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Collection]:
        counted = Collection.objects.filter(NAMED).annotate(document_count=Count("documents", distinct=True))
        return counted.select_related("owner").prefetch_related("grants__user", "grants__group").order_by("name")

    @admin.display(description=_("documents"), ordering="document_count")
    def documents(self, collection: Any) -> str:
        address = reverse("admin:knowledge_document_changelist", query={"collection__id__exact": collection.pk})
        return format_html('<a href="{}">{}</a>', address, collection.document_count)


class DocumentForm(forms.ModelForm):
    upload = forms.FileField(label=_("File"))

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.pk and "upload" in self.fields:
            self.fields["upload"].required = False
            self.fields["upload"].help_text = _("Choose a file to replace this document.")

    def clean(self) -> None:
        collection = self.instance.collection if self.instance.pk else self.cleaned_data.get("collection")
        if collection and (upload := self.cleaned_data.get("upload")):
            try:
                actions.check_upload(upload, collection.owner_id, self.instance.pk)
            except Refusal as refusal:
                self.add_error("upload", refusal.message)


@admin.register(Document)
class DocumentAdmin(DeletesInTurn):
    form = DocumentForm
    list_display = ["name", "collection", "state", "problem", "pages", "passage_count", "file_size", "updated_at"]
    list_filter = ["status", ("collection", admin.RelatedOnlyFieldListFilter)]
    search_fields = ["name"]
    autocomplete_fields = ["collection"]
    actions = ["read_again"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Document]:
        """The files of a chat or a project are as private as the chat."""
        return Document.objects.filter(collection__in=Collection.objects.filter(NAMED)).select_related("collection")

    def get_readonly_fields(self, request: HttpRequest, obj: Document | None = None) -> Any:
        return self.list_display if obj else []

    def get_fields(self, request: HttpRequest, obj: Document | None = None) -> Any:
        if obj is None:
            return ["collection", "upload"]
        return [*self.list_display, *(["upload"] if self.has_change_permission(request, obj) else [])]

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Reads a replacement before Django's transaction begins, in which that would hold up every chat."""
        upload, object_id = request.FILES.get("upload"), kwargs.get("object_id") or next(iter(args), None)
        old = self.get_object(request, object_id) if upload and object_id else None
        if upload and old and self.has_change_permission(request, old):
            try:
                actions.try_replacement(old, upload).result()
            except Refusal as refusal:
                messages.error(request, refusal.message)
                return HttpResponseRedirect(request.get_full_path())
        return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Document, form: Any, change: bool) -> None:
        if upload := form.cleaned_data["upload"]:
            saved = actions.replace_document(obj, upload) if change else actions.add_document(obj.collection, upload)
            obj.pk, obj.name = saved.pk, saved.name

    @admin.display(description=_("status"), ordering="status")
    def state(self, document: Document) -> str:
        progress = f" {document.progress:.0%}" if document.status in (Status.READING, Status.INDEXING) else ""
        return f"{document.get_status_display()}{progress}"

    @admin.display(description=_("problem"))
    def problem(self, document: Document) -> str:
        return document.error or document.warning

    @admin.display(description=_("size"), ordering="size")
    def file_size(self, document: Document) -> str:
        return filesizeformat(document.size)

    @admin.action(description=_("Read failed documents again"), permissions=["change"])
    def read_again(self, request: HttpRequest, documents: QuerySet[Document]) -> None:
        for document in documents.filter(status=Status.FAILED):
            actions.retry(document)


@admin.register(UnansweredQuestion)
class UnansweredQuestionAdmin(ReadOnly):
    list_display = ["question", "searched", "created_at"]
    list_display_links = None
    list_filter = [("collections", admin.RelatedOnlyFieldListFilter), "created_at"]
    search_fields = ["message__content"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[UnansweredQuestion]:
        return UnansweredQuestion.objects.select_related("message").prefetch_related("collections")

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """These are users' own words, and only the audited list shows them."""
        return obj is None and may_read(request) and super().has_view_permission(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if self.has_view_permission(request):
            audit.record(request, "questions_listed")
        return super().changelist_view(request, extra_context)

    @admin.display(description=_("question"))
    def question(self, unanswered: UnansweredQuestion) -> str:
        return Truncator(unanswered.message.content).chars(300)

    @admin.display(description=_("collections"))
    def searched(self, unanswered: UnansweredQuestion) -> str:
        return ", ".join(map(str, unanswered.collections.all()))
