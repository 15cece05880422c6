"""Reads a student's PDF, as a program of its own that `pdfs.py` starts. It imports nothing of grader's.

    pdf_process.py check | text | page NUMBER

The PDF comes on standard input, and the result is the number of its pages, their text, or a PNG. A PDF that is refused
ends in status 3, with the cause on standard error. PDFium is built without JavaScript, so nothing in the PDF runs.
"""

import codecs
import errno
import os
import resource
import sys

import pypdfium2 as pdfium
from PIL import Image

_REFUSED = 3
_ENCRYPTED = "The PDF is encrypted. Export it again with no password and no restrictions."
_DAMAGED = "The PDF is damaged, or was cut short. Export it again, and check that it opens."
_MAX_PAGES = 100
_CPU_SECONDS = 10
_MEMORY_BYTES = 2**30
_WIDTH, _MAX_HEIGHT = 1400, 4000  # In pixels.
_MAX_PAGE_CHARACTERS = 20_000
_SYSTEM_CALLS = "write brk mmap munmap mremap mprotect madvise futex clock_gettime gettimeofday getrandom exit_group"


class _Refusal(Exception):
    pass


def _lock_in() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        import pyseccomp

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
        # A flaw in the parser then opens no file and no connection. PDFium brings the standard fonts along.
        rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
        for name in _SYSTEM_CALLS.split():
            rules.add_rule(pyseccomp.ALLOW, name)
        rules.load()


def _check(document: pdfium.PdfDocument, content: bytes) -> None:
    if b"%%EOF" not in content.rstrip(b"\0 \r\n")[-1024:]:  # PDFium would show what is left, and say nothing.
        raise _Refusal(_DAMAGED)
    if pdfium.raw.FPDF_GetSecurityHandlerRevision(document) != -1:
        raise _Refusal(_ENCRYPTED)
    if len(document) > _MAX_PAGES:
        raise _Refusal(f"The PDF has {len(document)} pages, and the limit is {_MAX_PAGES}.")
    for page in document:  # Loading a page parses it.
        page.close()
    sys.stdout.buffer.write(str(len(document)).encode())


def _write_text(document: pdfium.PdfDocument) -> None:
    for number, page in enumerate(document, 1):
        text = page.get_textpage().get_text_bounded()[:_MAX_PAGE_CHARACTERS]
        sys.stdout.buffer.write(f"Page {number}\n\n{text}\n\n".encode(errors="replace"))
        page.close()


def _write_picture(page: pdfium.PdfPage) -> None:
    width, height = page.get_size()
    picture = page.render(scale=min(_WIDTH / width, _MAX_HEIGHT / height)).to_pil()
    picture.save(sys.stdout.buffer, "PNG", compress_level=3)


def _run(content: bytes, command: str, page: str = "") -> None:
    try:
        document = pdfium.PdfDocument(content)
        if command == "check":
            _check(document, content)
        elif command == "text":
            _write_text(document)
        else:
            _write_picture(document[int(page) - 1])
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise _Refusal(_ENCRYPTED if is_locked else _DAMAGED) from None
    except (ArithmeticError, MemoryError, ValueError):  # A page of no size, or of an absurd one.
        raise _Refusal(_DAMAGED) from None


def main() -> None:
    content = sys.stdin.buffer.read()
    # Nothing can be imported once it is locked in.
    Image.preinit()
    codecs.lookup("utf-16-le")
    _lock_in()
    try:
        _run(content, *sys.argv[1:])
    except _Refusal as refusal:
        print(refusal, file=sys.stderr, flush=True)
        os._exit(_REFUSED)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
