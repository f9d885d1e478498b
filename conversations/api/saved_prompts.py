from django.db.models import QuerySet

from accounts.api.sharing import SharedSerializer, SharedThings
from accounts.permissions import Owner
from conversations.models import SavedPrompt


class SavedPromptSerializer(SharedSerializer):
    class Meta:
        model = SavedPrompt
        fields = [*SharedSerializer.FIELDS, "text"]


class SavedPrompts(SharedThings):
    """One's own saved prompts, and those that others share. A `{{field}}` in `text` is for the user to fill in."""

    queryset = SavedPrompt.objects.none()
    serializer_class = SavedPromptSerializer
    permission_classes = (Owner,)

    def get_queryset(self) -> QuerySet[SavedPrompt]:
        return SavedPrompt.objects.usable_by(self.user.pk)
