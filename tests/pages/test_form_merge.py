from hypothesis import given
from hypothesis import strategies as st

from grader.web.pages.forms import Form

VALUES = st.fixed_dictionaries(dict.fromkeys("abc", st.sampled_from(["", "1", "2", 'two\n"lines" é'])))


def drawn(form, saved):
    return {name: form.value(name, text) for name, text in saved.items()}


@given(shown=VALUES, typed=VALUES, saved=VALUES)
def test_no_change_by_either_side_is_lost_without_a_conflict(shown, typed, saved):
    page = Form("/")
    drawn(page, shown)
    as_browsers_send = {name: text.replace("\n", "\r\n") for name, text in typed.items()}
    posted = Form("/", as_browsers_send | {"form_revision": page.revision})
    redrawn = drawn(posted, saved)
    for name in shown:
        changes = {typed[name], saved[name]} - {shown[name]}
        assert (name in posted.conflicts) == (len(changes) == 2)
        wanted = saved[name] if typed[name] == shown[name] else as_browsers_send[name]
        assert posted.merged()[name] == redrawn[name] == wanted
    again = Form("/", redrawn | {"form_revision": posted.revision})
    drawn(again, saved)
    assert not again.conflicts, "a conflict that has been shown does not come back"
