"""Sends plain-text mail through the configured SMTP server."""

import smtplib
import ssl
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from grader.errors import Refused
from grader.settings import Settings

_SECONDS = 20
_PERMANENT = 500  # SMTP's replies from here up mean that trying again will not help.


@dataclass(frozen=True)
class Mail:
    to: str
    subject: str
    text: str


def send(settings: Settings, mail: Mail) -> None:
    """Only a job calls this. Raises `Refused` if the server will never take the mail, and `OSError` if it may later."""
    try:
        with _connect(settings) as server:
            server.send_message(_message(settings, mail))
    except smtplib.SMTPRecipientsRefused as error:
        code, reply = next(iter(error.recipients.values()))
        said = f"The mail server answered {code} {reply.decode(errors='replace')}"
        raise (Refused(said) if code >= _PERMANENT else OSError(said)) from None
    except (smtplib.SMTPNotSupportedError, ValueError) as error:
        raise Refused(f"This mail cannot be sent: {error}") from None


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
