from django.apps import AppConfig


class GatewayConfig(AppConfig):
    name = "gateway"

    def ready(self) -> None:
        from conversations import signals
        from gateway.history import exchange, recognition

        signals.messages_edited.connect(recognition.drop_fingerprints)
        signals.messages_deleting.connect(exchange.forget_files)
