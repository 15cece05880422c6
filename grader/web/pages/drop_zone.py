"""What the drop zone's script needs to know, as attributes of its element."""

import json

from grader.course.submissions.pdfs import MAX_PDF_BYTES, PDF_TOO_LARGE
from grader.judge.intake import MAX_FILE_BYTES
from grader.selection.entries import ENVIRONMENT_FOLDERS, ENVIRONMENT_MARKS, FOREIGN_FOLDERS
from grader.selection.rules import FileRules
from grader.web.bodies import UPLOAD_TOO_LARGE


def drop_zone_data(rules: FileRules) -> dict[str, str | int]:
    folder_filter = {
        "names": rules.name_patterns,
        "foreign": sorted(FOREIGN_FOLDERS),
        "environmentMarks": sorted(ENVIRONMENT_MARKS),
        "environmentFolders": sorted(ENVIRONMENT_FOLDERS),
    }
    return {
        "data-max-bytes": MAX_FILE_BYTES,
        "data-too-large": UPLOAD_TOO_LARGE,
        "data-max-pdf-bytes": MAX_PDF_BYTES,
        "data-pdf-too-large": PDF_TOO_LARGE,
        "data-filter": json.dumps(folder_filter),
    }
