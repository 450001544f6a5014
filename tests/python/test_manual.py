"""The manual against the program and its source. test_manual_programs.py runs the commands that need PyTorch."""

import json
import os
import re
import subprocess
import textwrap
import unittest

import manual
from manual import README, ROOT, USER_PAGES, WALKTHROUGHS, blocks, read

MOST_WORDS = 20_500
ALL_PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def sources(*globs):
    return [path for glob in globs for path in ROOT.glob(glob) if path.is_file()]


class Commands(manual.Reader):
    def test_each_runs_and_prints_what_is_quoted(self):
        self.assertEqual(len(WALKTHROUGHS), 5)
        for page in [README, *WALKTHROUGHS]:
            with self.subTest(page=page.name):
                self.open_shell()
                runnable = [block for block in blocks(page) if not block.installs() and not block.needs_torch()]
                commands = [command for block in runnable for command in block.commands()]
                self.assertTrue(any(command.quote for command in commands))
                for command in commands:
                    self.type(command)

    def test_a_quote_must_be_exact_outside_its_dots(self):
        output = "one 1\ntwo 2\nthree 3\n"
        self.assertTrue(manual.is_quoted(output, ["...", "two ...", "three 3", "..."]))
        for quote in (["two 2", "..."], ["...", "two 2"], ["...", "two 3", "..."], ["one ... 2", "..."]):
            self.assertFalse(manual.is_quoted(output, quote), quote)

    def test_those_that_install_are_run_by_the_test_of_installing_or_by_ci(self):
        """They take many minutes, and some need root."""
        runners = "".join(map(read, sources("tests/install/*", ".ci/run")))
        lines = [command.line for block in blocks(README) if block.installs() for command in block.commands()]
        self.assertTrue(lines)
        for line in lines:
            for script in re.findall(r"scripts/\w+", line):
                self.assertTrue(os.access(ROOT / script, os.X_OK), script)
                self.assertTrue(script in runners, script)
            if line.startswith("pip "):
                self.assertTrue(re.search("pip install .*" + (r"git\+" if "git+" in line else r"\.whl"), runners), line)
        version = subprocess.check_output([os.environ["FXLENS_PROGRAM"], "--version"], text=True).split()[1]
        self.assertIn(f"pip install fxlens-{version}-", read(README))

    def test_python_in_a_walkthrough_is_from_its_sample(self):
        for page in WALKTHROUGHS:
            program = read(*sources(f"resources/samples/{page.stem}/*.py"))
            for block in blocks(page):
                if block.language == "python":
                    self.assertTrue(any(textwrap.indent(block.text, "    " * n) in program for n in range(4)), page)

    def test_every_command_and_flag_is_documented(self):
        text = "".join(map(read, USER_PAGES))
        documented = {flag.replace("--no-", "--") for flag in re.findall("--[a-z][a-z-]*", text)}
        for command in manual.subcommands():
            self.assertRegex(read(ROOT / "docs/commands.md"), rf"`(fxlens )?{command}[ `]")
        for command in [[], *([each] for each in manual.subcommands())]:
            flags = re.findall(r"(?<![\w-])--[a-z][a-z-]*", manual.help_of(*command))
            self.assertLessEqual({flag.replace("--no-", "--") for flag in flags}, documented, command)


def table_of_findings():
    """Each code with its severities."""
    rows = re.findall(r"^\| (`.*?) \| (.*?) \|", read(ROOT / "docs/findings.md"), re.MULTILINE)
    return [(code, severities.split(", ")) for codes, severities in rows for code in re.findall("`(.*?)`", codes)]


def codes_in(source):
    """The literals that become the code of a finding or a notice, each with any severity that follows it."""
    if not re.search("[Ff]inding|[Nn]otice|[Rr]emark|[Rr]eport|Severity|[.]code", source):
        return set()
    literal = r'"[a-z]+(?:-[a-z]+)*"'
    choice = rf'((?:[^,;{{}}()"]*\?\s*{literal}\s*:\s*)*{literal})'
    helpers = re.findall(r"\b(\w+)(?: = \[&\])?\([\w:* ]+ code,", source)
    places = [
        r"\.code = ",
        r"\b\w*(?:Finding|Notice|Remark)(?: \w+)?\{",
        r"(?:findings|notices|remarks)\.push_back\(\s*\{",
        r"\b(?:notice|recording\.report|self\.report)\(\s*",  # in Python
        *(rf"\b{helper}\(\s*" for helper in helpers),
    ]
    found = [(each, None) for place in places for each in re.findall(place + choice, source)]
    found += re.findall(rf"[{{(]\s*{choice},\s*(?:Severity::(\w+),|[\w.]+ \? Severity::)", source)
    return {
        (code.strip('"'), (severity or "").lower()) for text, severity in found for code in re.findall(literal, text)
    }


class Findings(unittest.TestCase):
    def test_the_table_has_the_codes_of_the_source_and_no_others(self):
        files = sources("core/**/*.cpp", "core/**/*.h", "ui/**/*.cpp", "resources/python/fxlens/**/*.py")
        emitted = set().union(*(codes_in(read(path)) for path in files + sources("app/*.cpp")))
        table = table_of_findings()
        self.assertCountEqual([code for code, _ in table], {code for code, _ in emitted})
        for code, severity in emitted:
            self.assertIn(severity, ["", *dict(table)[code]], code)

    @unittest.skipUnless(os.environ.get("FXLENS_PROGRAM"), "FXLENS_PROGRAM is not set")
    def test_the_table_has_what_check_reports_of_the_samples(self):
        table, seen = dict(table_of_findings()), set()
        for sample in ROOT.glob("resources/samples/*"):
            check = [os.environ["FXLENS_PROGRAM"], "check", sample, "--json", "--gpu", "t4", "--torch", "2.3"]
            result = json.loads(subprocess.run(check, capture_output=True).stdout)
            for holder in [result, *result["graphs"]]:
                seen |= {(finding["code"], finding["severity"]) for finding in holder["findings"]}
        self.assertGreater(len(seen), 10)
        for code, severity in seen:
            self.assertIn(severity, table.get(code, []), code)


def prose(page):
    return manual.FENCE.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Those within the project, each as a path and an anchor."""
    targets = [each.partition("#") for each in re.findall(r"\]\(([^):]*)\)", prose(page))]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


class Pages(unittest.TestCase):
    def test_links_and_anchors_lead_somewhere(self):
        for page in ALL_PAGES:
            for path, anchor in links(page):
                with self.subTest(page=page.name, link=f"{path.name}#{anchor}"):
                    self.assertTrue(path.exists())
                    self.assertTrue(not anchor or anchor in anchors(path))

    def test_every_page_and_picture_is_linked(self):
        linked = {path for page in ALL_PAGES for path, _ in links(page) if path != page}
        self.assertLessEqual(set(sources("docs/**/*")), linked)

    def test_pages_that_the_source_names_exist(self):
        code = sources(*(f"{folder}/**/*" for folder in ("app", "core", "ui", "scripts", "tests/bench", "tests/gpu")))
        for path in code + sources("*.yml", "*.toml", "resources/rules/*.json", "resources/python/fxlens/**/*.py"):
            for page in re.findall(rb"docs/[\w/-]+\.md", path.read_bytes()):
                with self.subTest(source=path.name, page=page):
                    self.assertTrue((ROOT / page.decode()).exists())

    def test_the_user_manual_stays_short(self):
        self.assertLessEqual(sum(len(read(page).split()) for page in USER_PAGES), MOST_WORDS)
