"""The ids in the source and the sections of docs/checks are the same set."""

import re

from support import paths


def documented():
    sections = [(page.stem, heading) for page in (paths.CHECKOUT / "docs/checks").glob("*.md")
                for heading in re.findall(r"^## (.*)", page.read_text(), re.MULTILINE)]
    assert [heading for group, heading in sections if not heading.startswith(f"{group}.")] == []
    return [heading for _, heading in sections]


def test_every_id_has_one_section_and_every_section_an_id():
    ids = documented()
    groups = "|".join({identifier.split(".")[0] for identifier in ids})
    sources = [*paths.CHECKOUT.glob("prolog/**/*.cpp"), *paths.CHECKOUT.glob("lua/**/*.lua")]
    text = "\n".join(source.read_text() for source in sources)
    in_a_known_group = re.findall(rf'"((?:{groups})\.[a-z][a-z0-9-]+)"', text)
    before_a_basis = re.findall(r'"([a-z]+\.[a-z0-9-]+)",\s*Basis::', text)
    others = r"\.(lua|so|py|cfg|info|json|txt|conf|sh|exe|h|pth)$|^torch\.distributed$"
    used = {name for name in in_a_known_group + before_a_basis if not re.search(others, name)}
    assert used ^ set(ids) == {"local.NAME"}, "only a site's own checks have ids that the source lacks"
    assert len(ids) == len(set(ids))
