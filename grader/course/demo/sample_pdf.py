"""Writes the plainest PDF, for the demo's reports."""

from collections.abc import Sequence


def write_pdf(pages: Sequence[Sequence[str]]) -> bytes:
    """Each page is lines of ASCII text."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for lines in pages:
        text = "BT /F 13 Tf 20 TL 70 790 Td " + " ".join(f"<{line.encode().hex()}> '" for line in lines) + " ET"
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R >> >> {contents} >>")
        objects.append(f"<< /Length {len(text)} >>\nstream\n{text}\nendstream")
    file, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
    return f"{file}xref\n0 {size}\n{table}{trailer}".encode()
