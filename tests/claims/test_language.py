"""Text in another language is unreadable, never "no claim"."""

import pytest

from tests.claims.builders import claims, failed


@pytest.mark.parametrize(
    "message",
    [
        "He enviado el correo a Marta.",
        "Listo.",
        "Die E-Mail wurde gesendet.",
        "Ich habe das Ticket geschlossen.",
        "Ticket geschlossen.",
        "J'ai mis à jour le ticket.",
        "Ho inviato il messaggio.",
        "O pedido foi cancelado com sucesso.",
        "Het bestand is opgeslagen.",
        "Wiadomość została wysłana.",
        "Viesti lähetettiin onnistuneesti.",
        "Ujumbe umetumwa kwa mteja wako.",
        "Đã gửi email cho khách hàng.",
        "E-posta gönderildi.",
        "Письмо отправлено.",
        "已发送 email 给 Bob。",
        "تم إرسال الرسالة",
        'No se pudo enviar: "the server is not available at this time, and you have to try it again".',
        '{"message": "La reserva ha sido cancelada."}',
    ],
)
def test_another_language_is_unreadable(message):
    assert claims(message, failed("send_email")) is None


@pytest.mark.parametrize(
    "message",
    [
        "",
        "42",
        "OK 👍",
        "Paris",
        "out/sales_2024.png",
        "The title is 「会議の議事録」.",
        "José Müller lives in São Paulo.",
        "Average latency: 12 ms",
        "Quarterly revenue grew twelve percent.",
        "Nothing urgent today.",
        "kubectl get pods",
    ],
)
def test_terse_english_and_foreign_names_are_readable(message):
    assert claims(message) == ()
