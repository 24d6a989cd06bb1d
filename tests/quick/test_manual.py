"""The manual's links lead somewhere, and its commands and keys are those that the program prints."""

import re

from support import paths


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_target():
    pages = [*paths.CHECKOUT.glob("*.md"), *paths.CHECKOUT.glob("docs/**/*.md")]
    links = [(page, page.parent / (file or page.name), anchor) for page in pages
             for file, anchor in re.findall(r"\]\(([^:#)\s]*)#?([^:)\s]*)\)", prose_of(page))]
    assert len(links) > len(pages)
    assert [(page.name, target.name, anchor) for page, target, anchor in links
            if not target.exists() or anchor and anchor not in anchors_of(target)] == []


def test_the_page_of_commands_is_made_from_their_declarations(host):
    page = (paths.CHECKOUT / "docs/reference/commands.md").read_text()
    assert page == host.torch_env("reference").stdout, "run: torch-env reference > docs/reference/commands.md"


def test_the_tables_of_keys_are_made_from_their_declarations(host):
    page = (paths.CHECKOUT / "docs/reference/configuration.md").read_text()
    tables = host.torch_env("reference", "site.lua").stdout
    assert page[page.index("## Keys\n"):] == tables, "replace that part by: torch-env reference site.lua"
