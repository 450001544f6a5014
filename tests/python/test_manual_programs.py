"""The commands of the README and the walk-throughs that need PyTorch."""

import shlex

import manual
from manual import README, WALKTHROUGHS, Command, blocks


class Programs(manual.Reader):
    def follow(self, page):
        """Types the commands that need PyTorch, and those that lead to their folder."""
        self.open_shell()
        for block in blocks(page):
            if block.language != "python" and (block.needs_torch() or "fxlens samples" in block.text):
                for command in block.commands():
                    self.type(command)

    def test_readme(self):
        self.follow(README)
        self.assertIn("Tagger.forward", manual.read(self.directory / "report.html"))
        (example,) = (block.text for block in blocks(README) if block.language == "python")
        self.type(Command(f"python -c {shlex.quote(example)}", []))

    def test_each_sample_program_gives_its_walkthrough_s_answer(self):
        for page in WALKTHROUGHS:
            with self.subTest(page=page.name):
                self.follow(page)
                line, quote = next(block for block in blocks(page) if block.language == "console").commands()[0]
                if page.stem == "time":  # whose figures are measured anew
                    quote = ["...", "...% of the time found its node...", "...", "...%  head", "..."]
                self.type(Command(line.replace("trace.log.gz", "traces").replace(".gz", ""), quote))
