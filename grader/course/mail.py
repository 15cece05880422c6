"""Sends plain-text mail through the configured SMTP server."""

import logging
import smtplib
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from grader.settings import Settings

_SECONDS = 20
_PER_CONNECTION = 50  # Many servers hang up after about a hundred.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Mail:
    to: str
    subject: str
    text: str


def send(settings: Settings, mails: Sequence[Mail]) -> set[str]:
    """The addresses for which the server took the mail."""
    taken = set()
    try:
        for start in range(0, len(mails), _PER_CONNECTION):
            with _connect(settings) as server:
                for mail in mails[start : start + _PER_CONNECTION]:
                    try:
                        server.send_message(_message(settings, mail))
                        taken.add(mail.to)
                    except (smtplib.SMTPRecipientsRefused, smtplib.SMTPNotSupportedError, ValueError) as error:
                        _log.warning("Mail to %s was refused: %s", mail.to, error)
    except OSError as error:
        _log.error("Cannot send mail through %s: %s", settings.smtp_host, error)
    return taken


def _connect(settings: Settings) -> smtplib.SMTP:
    host, port, context = settings.smtp_host or "", settings.smtp_port, ssl.create_default_context()
    if settings.smtp_security == "tls":
        server: smtplib.SMTP = smtplib.SMTP_SSL(host, port, timeout=_SECONDS, context=context)
    else:
        server = smtplib.SMTP(host, port, timeout=_SECONDS)
    try:
        if settings.smtp_security == "starttls":
            server.starttls(context=context)
        if settings.smtp_user:
            server.login(settings.smtp_user, settings.smtp_password.get_secret_value())
    except OSError:
        server.close()
        raise
    return server


def _message(settings: Settings, mail: Mail) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = settings.mail_from, mail.to, mail.subject
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="grader")
    message.set_content(mail.text)
    return message
