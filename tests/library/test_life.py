"""Any series of changes to a folder leaves the library in step with it."""

from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from placeprint.store.admin.health import check_library
from support.albums import put, scene
from support.databases import query

NAMES = st.sampled_from(["a.jpg", "b.jpg", "c.jpg", "d.jpg"])
# A content is known by its latitude. Nought has no position.
CONTENTS = st.integers(0, 4)


def test_the_library_follows_its_folder(plain, empty_url, tmp_path):
    class Life(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            plain.remove(tmp_path)
            self.on_disk, self.added = {}, {}

        @initialize(contents=st.lists(CONTENTS, min_size=4, max_size=4))
        def fill(self, contents):
            for name, content in zip("abcd", contents, strict=True):
                self.write(f"{name}.jpg", content)
            self.add()

        @rule(name=NAMES, content=CONTENTS)
        def write(self, name, content):
            put(tmp_path / name, scene(content, at=(content, 20) if content else None))
            self.on_disk[name] = content

        @rule(first=NAMES, second=NAMES)
        def swap(self, first, second):
            contents = self.on_disk[first], self.on_disk[second]
            self.write(second, contents[0])
            self.write(first, contents[1])

        @rule()
        def add(self):
            assert not plain.add(tmp_path).failed
            self.added = dict(self.on_disk)
            self.compare()

        @rule(name=NAMES)
        def remove(self, name):
            content = self.added.pop(name, None)
            assert plain.remove(tmp_path / name) == (content is not None and content not in self.added.values())
            self.compare()

        @rule()
        def reindex(self):
            plain.reindex()
            self.compare()

        def teardown(self):
            if self.on_disk:
                self.add()
            assert check_library(plain.database).problems == ()

        def compare(self):
            photos = list(plain.photos())
            assert sorted(photo.latitude for photo in photos) == sorted(set(self.added.values()) - {0})
            rows = query(empty_url, "SELECT files FROM placeprint.all_photos")
            assert sorted([Path(path).name for path in row["files"]] for row in rows) == sorted(
                sorted(name for name in self.added if self.added[name] == each) for each in set(self.added.values())
            )
            assert all(self.added[Path(photo.path).name] == photo.latitude for photo in photos)

    quick = settings(max_examples=8, stateful_step_count=12, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Life, settings=quick)
