"""A test's write to a value that the student's object or module holds reaches it, or fails with the reason."""

import textwrap

from tests.support.judging import check, make_lab, outcomes, source

SOLUTION = """
    import numpy as np
    TABLE = {"a": [1]}
    def table(): return TABLE
    def size(): return sum(map(len, TABLE.values()))
    def step(params): params["W"] -= 1
    class Net:
        shared = []
        def __init__(self):
            self.params, self.tags, self.pair = {"W": np.ones(2)}, {"x"}, ([1], np.zeros(1))
            self.rows = [[0]] * 2
        def loss(self): return sum((p ** 2).sum() for p in self.params.values())
        def grow(self): self.params["W"] += 1
        def flat(self): return self.params["W"].ravel()
        def copy(self): return self.params["W"].copy()
        def parameters(self): yield from self.params.values()
        def __getitem__(self, key): return self.params[key]
"""
HEADER = "import copy, json\nimport numpy as np\nimport pytest\nimport work\nfrom work import Net, TABLE\n"
AS_UNDER_PYTEST = {
    "entry": "net.params['W'][0] += 1; assert net.loss() == 5",
    "kept": "W = net.params['W']\nfor n in range(2, 40): W[0] = n; assert net.loss() == n * n + 1",
    "view": "row = net.params['W'][:1]; net.loss(); net.loss(); row[0] = 2; assert net.loss() == 5",
    "new_key": "b = np.ones(1); p = net.params; p['b'] = b; assert net.loss() == 3; b[0] = 2; assert net.loss() == 6",
    "siblings_kept": "p = net.params; p['b'] = np.zeros(1); net.loss(); p['W'][0] = 2; assert net.loss() == 5",
    "deleted": "del net.params['W']; assert net.loss() == 0",
    "set": "net.tags.add('y'); assert net.tags == {'x', 'y'}",
    "tuple": "net.pair[0].append(2); assert net.pair[0] == [1, 2]",
    "aliased_rows": "net.rows[0].append(1); assert net.rows == [[0, 1], [0, 1]]",
    "augmented": "net.tags |= {'y'}; net.params['W'] *= 2; assert (len(net.tags), net.loss()) == (2, 8)",
    "class": "Net.shared.append(1); assert net.shared.pop() == 1; assert Net.shared == []",
    "module": "TABLE['a'].append(2); assert work.size() == 2",
    "getter": "n = work.size(); work.table()['b'] = [0]; assert work.size() == n + 1",
    "returned_view": "net.flat()[0] = 2; assert net.loss() == 5",
    "yielded": "for p in net.parameters(): p *= 2\nassert net.loss() == 8",
    "item": "net['W'][0] = 2; assert net.loss() == 5",
    "vars": "vars(net)['tags'].clear(); assert not net.tags",
    "passed_on": "work.step(net.params); assert net.loss() == 0",
    "copies": "for W in net.copy(), net['W'].copy(), copy.deepcopy(net.params)['W']: W[0] = 9\nassert net.loss() == 2",
    "read": "assert (type(net.params), type(net['W']), json.dumps(net.rows)) == (dict, np.ndarray, '[[0], [0]]')",
    "read_often": "for n in range(100): net.grow(); assert net['W'][0] == n + 2",
}


def lab_of(tmp_path, bodies):
    tests = (f"def test_{name}():\n    net = Net()\n{textwrap.indent(body, '    ')}\n" for name, body in bodies.items())
    return make_lab(tmp_path, HEADER + "".join(tests), SOLUTION, "public = true")


def test_a_write_reaches_the_students_object(slot, tmp_path):
    report = slot.grade(lab_of(tmp_path, AS_UNDER_PYTEST), source(SOLUTION), 1)
    assert outcomes(report) == dict.fromkeys(AS_UNDER_PYTEST, "passed"), report.fault


def test_a_write_to_a_value_that_has_changed_since_is_refused(slot, tmp_path):
    bodies = {
        "stale": "W = net['W']; net.grow(); W[0] = 0; net.loss()",
        "written_last": "W = net['W']; net.grow(); W -= net['W']; assert W[0] == -1",
        "next": "assert net.loss() == 2",
    }
    report = slot.grade(lab_of(tmp_path, bodies), source(SOLUTION), 1)
    assert outcomes(report) == {"stale": "fault", "written_last": "passed", "next": "passed"}
    assert "changes what Net.__getitem__ gave it" in report.fault
    assert "not your fault" in check(report, "stale").feedback
