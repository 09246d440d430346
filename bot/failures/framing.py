"""Take off what terminals, CI services and build tools wrap around a runner's line."""

from bot.failures.lazy_regex import regex

_ESCAPES = regex(
    r"\x1b\[8mha:[^\x1b\n]*"  # a Jenkins console note
    r"|\x1b[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # a title, a hyperlink, or Buildkite's time stamp
    r"|(?:\x1b|\^\[|␛|\ufffd)\[[0-9;:?]*[A-Za-z]"  # colour and cursor codes, also as they look when pasted
    r"|\x1b[()][0-9A-B]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_COLOUR = regex(r"\x1b\[[0-9;]*+m")
_CURSOR_BACK = regex(r"\x1b\[\d+[AD]")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_INSTANT = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_STAMP = (
    r"(?:[^\t\n]{1,200}+\t[^\t\n]{1,200}+\t)?"  # the job and the step, from `gh run view --log`
    rf"\d{{4}}-\d\d-\d\dT{_CLOCK}Z(?: \d\d[OE][ +]| |$)"  # Actions, GitLab
    rf"|\[{_CLOCK}\] ?[A-Za-z]? ?:\t*+(?: \[Step \d+/\d+\])?(?: |$)"  # TeamCity: [10:15:42]W:   [Step 2/3]
    rf"|\[(?:{_INSTANT}|{_CLOCK})\](?:[ Wi]?:|(?=\[Step ))?(?:\[Step \d+/\d+\])?(?: |$)"  # Jenkins, Buildkite
    rf"|(?:{_INSTANT}|{_CLOCK})(?: |$)"
    rf"|[A-Z][a-z][a-z] [ \d]\d {_CLOCK}(?: [\w.-]{{1,64}} [\w.-]{{1,64}}\[\d+\]:)?(?: |$)"  # syslog, `ts`
    r"|#\d{1,4} \d{1,6}\.\d{1,3}(?: |$)"  # docker build
    r"|➤ YN\d{4}:(?: │)?(?: |$)"  # Yarn
)
_FRAME = regex(
    rf"(?:{_STAMP}){{0,3}}"
    r"(?:##\[(?P<marker>error|warning|group)\])?"
    r"(?:(?:[\d.:]{1,12} )?\[(?P<level>INFO|WARNING|WARN|ERROR|info|warn|error)\](?: |$)"  # Maven may time its lines
    r"|(?:\[[\w -]{1,40}\] )?\[?(?P<logged>INFO|WARNING|WARN|ERROR)\]? org\.apache\.maven\.[\w.]++ -(?: |$)"
    r"|(?P<pasted>Error|Warning): (?= ))?"
)
# Most lines have the stamp of Actions or none, and then a character with which no frame starts.
_AT_MOST_A_STAMP = regex(r"(?:\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z )?+(?=[^\d.:\[#➤A-Z])")
# These two start with a fixed character, which makes a search through a whole block many times faster.
_TERMINAL_CODES = regex(
    r"\x1b(?:\[8mha:[^\x1b\n]*|[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\[[0-9;:?]*[A-Za-z]|[()][0-9A-B])"
)
_STAMPS = regex(rf"(?m)\n(?:{_STAMP}){{1,3}}")
_TAG = regex(
    r"(?P<bracket> {0,12}\[[\w@][^\[\]]{0,80}\]:?(?: |$))"  # Ant's task, a Jenkins branch, concurrently, Yarn
    r"|(?P<compose>[\w.-]{1,80} {1,40}\|(?: |$))"
    r"|(?P<turbo>[\w@/.-]{1,80}(?::[\w-]{1,40}){1,3}:(?: |$))"
    r"|(?P<workspace>(?:[\w.-]{1,40}/[\w./-]{1,80} [\w:-]{1,40}|@[\w.-]{1,40}/[\w.-]{1,80}):(?: |$))"  # pnpm, Lerna
    r"|(?P<channel>\d{1,5}:(?: |$))"  # ctest --verbose
    r"|(?P<word>(?!(?:error|warning|fatal|panic|note|help|hint|std(?:out|err)):)[a-z][\w-]{0,60}:(?: |$))"  # Lerna
)


def printable(text: str) -> str:
    """The text without escape codes, control characters other than tab and newline, and lone surrogates."""
    if "\x1b" in text and "\x1b[8mha:" not in text:
        text = _COLOUR.sub("", text)  # This is many times faster than the search for every kind.
    if text.isprintable() and "^[" not in text and (text.isascii() or ("␛" not in text and "\ufffd" not in text)):
        return text
    return _ESCAPES.sub("", text).replace("\xa0", " ")


def without_progress(text: str) -> str:
    """A line without Gradle's progress bar.

    Gradle's rich console draws its progress bar, moves the cursor back, and writes the real line over it.
    """
    if "% EXECUTING" in text or "> Building" in text or "> IDLE" in text:
        return _CURSOR_BACK.split(text)[-1]
    return text


def unframe(text: str) -> tuple[str, str]:
    """A line without its time stamps and log level, and that level in lower case."""
    if "\t" not in text and (plain := _AT_MOST_A_STAMP.match(text)):
        return text[plain.end() :].rstrip(), ""
    frame = _FRAME.match(text)
    assert frame, "every part of the frame is optional"
    level = frame["marker"] or frame["level"] or frame["logged"] or frame["pasted"] or ""
    return text[frame.end() :].rstrip(), level.lower()


def without_stamps(lines: str) -> str:
    """A block of lines without colour and time stamps. The number of lines stays the same."""
    plain = _TERMINAL_CODES.sub("", lines).replace("\ufeff", "")
    return _STAMPS.sub("\n", f"\n{plain}")[1:]


def split_tag(text: str) -> tuple[str, str, str]:
    """The kind of tag that a line seems to start with, the tag, and the rest. Without one, the first two are empty."""
    if tag := _TAG.match(text):
        return tag.lastgroup or "", tag[0].strip(), text[tag.end() :]
    return "", "", text
