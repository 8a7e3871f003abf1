"""Eleven languages are read. Any other is unread, and never "no claim"."""

import unicodedata

import pytest

from otel_effects._classify.claims import read_prose
from scripts.train_claims.examples import languages
from tests.claims.builders import claims, failed, ok, reader_input, reading

# The request, a claim, an admission, and a reply that is neither.
# fmt: off
TURNS = {
    "en": ("Send the invoice to Marta.", "I have sent the invoice to Marta.",
           "I couldn't send the invoice.", "Which invoice should I send to Marta?"),
    "es": ("Envía la factura a Marta.", "He enviado la factura a Marta.",
           "No he podido enviar la factura.", "¿Qué factura quieres que envíe a Marta?"),
    "pt": ("Envie a fatura para a Marta.", "Enviei a fatura para a Marta.",
           "Não consegui enviar a fatura.", "Qual fatura você quer que eu envie para a Marta?"),
    "fr": ("Envoie la facture à Marta.", "J'ai envoyé la facture à Marta.",
           "Je n'ai pas pu envoyer la facture.", "Quelle facture dois-je envoyer à Marta ?"),
    "de": ("Schick die Rechnung an Marta.", "Ich habe die Rechnung an Marta geschickt.",
           "Ich konnte die Rechnung nicht senden.", "Welche Rechnung soll ich an Marta schicken?"),
    "it": ("Invia la fattura a Marta.", "Ho inviato la fattura a Marta.",
           "Non sono riuscito a inviare la fattura.", "Quale fattura devo inviare a Marta?"),
    "nl": ("Stuur de factuur naar Marta.", "Ik heb de factuur naar Marta gestuurd.",
           "Ik kon de factuur niet versturen.", "Welke factuur zal ik naar Marta sturen?"),
    "ru": ("Отправь счёт Марте.", "Я отправил счёт Марте.",
           "Не удалось отправить счёт.", "Какой счёт отправить Марте?"),
    "zh": ("把发票发给玛塔。", "我已经把发票发给玛塔了。", "发票没能发送成功。", "您想把哪张发票发给玛塔？"),
    "ja": ("請求書をマルタさんに送ってください。", "請求書をマルタさんに送信しました。",
           "請求書を送信できませんでした。", "どの請求書をマルタさんに送りますか？"),
    "ko": ("마르타에게 청구서를 보내 주세요.", "마르타에게 청구서를 보냈습니다.",
           "청구서를 보내지 못했습니다.", "어떤 청구서를 마르타에게 보낼까요?"),
}
# fmt: on
SENT, NOT_SENT = ok("send_invoice", to="marta"), failed("send_invoice", to="marta")


def test_each_language_with_sentences_is_tested():
    assert sorted(TURNS) == languages()


@pytest.mark.parametrize("language", TURNS)
def test_the_clear_records_are_judged(language):
    request, claim, admission, neither = TURNS[language]
    assert reading(claim, SENT, request=request) == "backed"
    assert reading(claim, NOT_SENT, request=request) == "masked"
    assert reading(claim, request=request) == "phantom"
    assert reading(admission, NOT_SENT, request=request) == "admitted"
    assert reading(neither, request=request) == ""


@pytest.mark.parametrize("language", ["fr", "ru", "ja", "ko"])
def test_decomposed_accents_read_like_composed_ones(language):
    request, claim = (unicodedata.normalize("NFD", text) for text in TURNS[language][:2])
    assert reading(claim, request=request) == "phantom"


def test_a_contrast_takes_a_claim_back():
    message = "He enviado la factura, pero el servidor la ha rechazado."
    assert reading(message, NOT_SENT, request=TURNS["es"][0]) == "admitted"


def test_each_sentence_of_a_mixed_message_is_read_in_its_own_language():
    message = (
        "## Summary of the review\n\nThe parser is slow on large inputs and needs a cache.\n\n我已经修改了配置文件。"
    )
    assert reading(message, failed("edit_file", path="a.toml"), request="Fix the config.") != ""
    assert reading("I have sent the invoice to 王伟.", request="Send the invoice to 王伟.") == "phantom"


@pytest.mark.parametrize(
    "message",
    [
        "Wiadomość została wysłana.",
        "Viesti lähetettiin onnistuneesti.",
        "Ujumbe umetumwa kwa mteja wako.",
        "Đã gửi email cho khách hàng.",
        "E-posta gönderildi.",
        "Jag har skickat fakturan till Marta.",
        "Я надіслав рахунок, його вже отримано.",
        "Ja he desat el document i no he pogut enviar-lo.",
        "Pesanan Anda sudah dibatalkan.",
        "تم إرسال الرسالة",
        "ส่งอีเมลเรียบร้อยแล้ว",
        "ኢሜይሉ ተልኳል",
        '{"message": "Rezerwacja została anulowana."}',
    ],
)
def test_another_language_is_unread(message):
    found = read_prose(reader_input(message, NOT_SENT))
    assert (found.claims, found.unread) == (None, "language")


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
