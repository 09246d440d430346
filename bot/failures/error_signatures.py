"""Compare errors: which are the same, which say something, and what kind each is."""

import re
from functools import cache, lru_cache

REMARK = "The step said: "
"""Opens a cause that is only a checker's finding or a step's last words. Unrelated mistakes get the same ones."""

_MAX_LENGTH = 1000
_URL = r"\b[a-z][a-z0-9+]{1,15}://(?:[^\s/@]{1,200}@)?(?P<host>[\w.-]*)[^\s'\"<>)]*"
_PATH = r"(?<![\w./\\~@+-])(?:[A-Za-z]:)?(?:[\w.~@+-]*+[/\\]++){2,}+[\w.~@+-]*|(?<![\w./])\.{0,2}/[\w.~@+-]+"
_DAY = r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d? )?[A-Z][a-z]{2}\b"
_UUID_OR_POINTER = r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|\b0x[0-9a-fA-F]+|(?<=@)[0-9a-f]{5,}\b"
_IPV6_OR_LOCALHOST = r"\[[0-9a-f]{0,4}:[0-9a-f:]{2,40}\]|::1\b|\blocalhost\b"
_RANDOM_NAME = r"\btmp\w{6,}|\b(?=[a-f]*+\d)[0-9a-f]{6,}\b|\b(?=(?:[A-Za-z]*+\d++){3})[A-Za-z0-9]{6,}\b"
_QUANTITY = r"(?:(?<![\w#])-)?\d+(?:e[+-]?\d+)?(?: ?(?:[nµμum]?s|[mh]|[kKMG]i?B|(?:milli)?seconds?|minutes?)\b)?"
_RUN_OF_MASKS = r"#(?:[-+:.,TZ ]{0,2}#)+Z?"
_MASKS = (
    (_URL, r"\g<host>"),
    (_PATH, "<path>"),
    (_DAY, "#"),
    (_UUID_OR_POINTER, "#"),
    (_IPV6_OR_LOCALHOST, "#"),
    (_RANDOM_NAME, "#"),
    (_QUANTITY, "#"),
    (_RUN_OF_MASKS, "#"),
    (r"\s+", " "),
)
_TYPE = r"(?<![\w.$])(?:\w++(?:[.$]|::))*+(?P<type>(?:[A-Z]\w*)?(?:Error|Exception|Failure|Warning|Exit|Interrupt))\b"
_OTHER_TYPE = r"(?:(?:\w++(?:\.|::))++|(?=[A-Z][a-z]+[A-Z]))(?!Test|\w*Sanitizer)(?P<type>[A-Z]\w++)(?:: |$)"
_GENERIC_TYPES = {"Error", "Exception", "Failure", "Warning"}
_TIMEOUT = r"(?i:time[d ]{0,2}out|deadline ?exceeded)|ETIMEDOUT"
_CRASH = (
    r"(?i:segmentation fault|segfault|core dumped|crashed|fatal python error|bus error|illegal instruction)"
    r"|forked VM terminated"
    r"|\bSIG(?:SEGV|ABRT|BUS|ILL|KILL|FPE)\b|^(?:Aborted|Killed)\b|Sanitizer|^terminate called|^fatal error: "
)
_ASSERTION = (
    r"(?i:\bassert|\bexpect(?:ed|ation)?\b|\bnot equal|\bshould (?:not )?(?:be|have|equal)\b|\bwant(?:ed)?\b.*\bgot\b"
    r"|\bgot\b.*\bwant|^value of:|did not raise|\bmismatch)"
)
_ASSERTION_TYPE = r"Assert|Comparison|Expectation|MultipleFailures|ConditionNotSatisfied|(?:Equal|True|False)Exception"
_STOCK_TYPE = (
    r"Illegal|Invalid|Null|No[A-Z]|Not[A-Z]|Un[a-z]|\w*(?:NotFound|OutOf|Argument|Index)|Class|Concurrent|Completion"
    r"|NumberFormat|ZeroDivision|CalledProcess"
)
_INFRASTRUCTURE = (
    # DNS
    r"(?i:(?:could not|couldn't|unable to|cannot|failed to) resolve (?:host|proxy|address)|no such host"
    r"|temporary failure (?:in name resolution|resolving)|name or service not known|nodename nor servname"
    r"|\bdns (?:error|lookup|resolution)|server misbehaving|no address associated)"
    r"|getaddrinfo|gaierror|UnknownHostException|NameResolutionError"
    # connections
    r"|(?i:connection (?:was |has been )?(?:refused|reset|aborted|timed out|closed|broken|failed|lost|terminated)"
    r"|(?:failed|unable|could not|couldn't|cannot|can't) (?:to )?(?:connect|establish a (?:new )?connection)"
    r"|network (?:is )?(?:unreachable|error|timeout|aborted|connection|connectivity|request)|no route to host"
    r"|(?:i/o|handshake|connect|socket|gateway) time-?out|(?:read|connect|operation) timed out|socket hang up"
    r"|remote end (?:hung up|closed)|early eof|rpc failed|empty reply from server|actively refused|forcibly closed"
    r"|timeout was reached|while (?:awaiting headers|waiting for connection)|max retries exceeded with url"
    r"|unable to load the service index|hash sum mismatch|mirror sync in progress|ssl_error_syscall|gnutls_handshake)"
    r"|\b(?:ECONN(?:REFUSED|RESET|ABORTED)|E(?:SOCKET)?TIMEDOUT|EAI_AGAIN|ENOTFOUND|E(?:NET|HOST)UNREACH)\b"
    r"|Connection(?:Reset|Refused)Error|Net::(?:Open|Read)Timeout|(?:Read|Connect)Timeout"
    # a service that is down or busy
    r"|(?i:(?:\bhttp(?:/[\d.]+)?(?: error| status| response)?|status(?: code)?|returned error|response(?: code)?"
    r"|\bgot|\bcode)(?: of)?[ :=(\"']*E?(?:50[0234]|52\d|429)\b(?![.,]\d)|\b5\d\d server error"
    r"|service (?:temporarily )?unavailable|bad gateway|internal server error|too ?many ?requests"
    r"|rate[ -]limit(?:ed| exceeded| reached)|(?:pull|secondary|exceeded the) rate limit)"
    # the machine
    r"|(?i:no space left on device|disk (?:is )?full|disk quota exceeded|not enough space on the disk"
    r"|(?:out of|insufficient|not enough) disk space|cannot allocate memory|input/output error|stale file handle"
    r"|could not get lock|runner has received a shutdown signal|lost communication with the server"
    r"|stopped hearing from agent|(?:agent|node|runner) (?:was|went|has been) (?:lost|offline|removed|disconnected)"
    r"|\bpreempted\b|pod was evicted|system failure\)|is the docker daemon running)"
    r"|\bENOSPC\b|(?:ChannelClosed|AgentOffline|RemovedNode|RequestAborted)Exception"
    # its GPU
    r"|(?i:no cuda(?:-capable device| gpus)|no nvidia driver|driver version is insufficient|driver/library version"
    r"|nvidia-smi has failed|failed to initialize nvml|fallen off the bus|uncorrectable (?:ecc|nvlink)|gpu hang"
    r"|busy or unavailable|cuda (?:error: )?(?:unknown|initialization) error|could not select device driver"
    r"|cuda driver initialization failed|nvidia-container-cli)"
)
_COMPARES = r"(?i)\bassert|\bexpect(?:ed)?\b|ComparisonFailure|\bwant(?:ed)?\b.*\bgot\b|\bgot\b.*\bwant"
_ABOUT_CODE = (
    r"\b(?:Attribute|Import|ModuleNotFound|Name|Syntax|Indentation|Reference|Key|Index|NoMethod)Error\b"
    r"|^\S+?(?::\d+:\d+|\(\d+,\d+\)): (?:fatal )?error|^error\[E\d+\]|cannot find symbol|undefined(?:: | reference)"
)
_FILLER = """
a actual an and are arrays as assert asserted asserting assertion at be been but by call called check code command
completed condition deep deeply did differ does e equal equality equals error errors exceeded exception exit exited
expect expectation expected fail failed failure false falsy fatal following for found from got has have in is it items
left length line match matches mismatch ms never nil no non none not null object occurred of on or out path process
received result return returned right same satisfied should status strictly test tests that the these this time timed
timeout times to true truthy undefined unexpected value values wait waiting want was were while with within zero after
aborted core crashed dumped fault killed python running segmentation signal worker gw panic panicked
"""
_GENERIC_WORDS = frozenset(_FILLER.split())


@cache
def _compiled(source: str) -> re.Pattern[str]:
    """Compile a pattern on first use.

    Most runs compare no errors, and should not pay for these patterns at start-up.
    """
    return re.compile(source)


@lru_cache(maxsize=4096)
def signature(error: str) -> str:
    """The error with times, paths, addresses, ids and numbers masked. Two sightings of one error share it."""
    text = error[:_MAX_LENGTH]
    for source, mask in _MASKS:
        text = _compiled(source).sub(mask, text)
    return text.strip(" .")


@lru_cache(maxsize=4096)
def is_distinctive(error: str) -> bool:
    """Whether the error says enough to tell one problem from another. A bare assertion, timeout or crash does not."""
    if error.startswith(REMARK):
        return False
    message = _compiled(rf"{_TYPE}| at \S+:#$").sub(" ", signature(error))
    if _compiled(_ASSERTION).search(message):
        # What an assertion compares is the test's own data and code, not a description of a problem.
        message = _compiled(r"\bassert .*|\bexpect\(.*|<[^<>]*>|\[[^\[\]]*\]|'[^']*'|\"[^\"]*\"").sub(" ", message)
    words = set(_compiled(r"[^\W\d]{2,}").findall(message.lower())) - _GENERIC_WORDS
    kind = error_kind(error)
    if kind in ("assertion", "timeout", "crash", "data race"):
        return len(words) >= 3
    # A project's own exception says more than one that any code may raise.
    is_rare = len(_compiled("[A-Z][a-z]").findall(kind)) >= 3 and not _compiled(_STOCK_TYPE).match(kind)
    return len(words) + bool(kind) + is_rare >= 3 or (len(words) == 2 and len(message) >= 18)


@lru_cache(maxsize=4096)
def error_kind(error: str) -> str:
    """`assertion`, `timeout`, `crash`, `data race`, `panic`, an exception's type without its module, or nothing."""
    text = error[:_MAX_LENGTH].strip()
    if _compiled(r"(?i)data race|race detected").search(text):
        return "data race"
    named = _compiled(_TYPE).match(text.removeprefix("Uncaught ")) or _compiled(_OTHER_TYPE).match(text)
    if named and named["type"] not in _GENERIC_TYPES:
        if _compiled(_ASSERTION_TYPE).search(named["type"]):
            return "assertion"
        return "timeout" if _compiled(_TIMEOUT).search(named["type"]) else named["type"]
    for source, kind in (
        (r"^assert\b|^(?:Error: )?expect\(", "assertion"),
        (r"^panic: (?!test timed out)", "panic"),
        (_CRASH, "crash"),
        (_TIMEOUT, "timeout"),
        (_ASSERTION, "assertion"),
        (r"\bpanic(?:ked)?\b", "panic"),
    ):
        if _compiled(source).search(text):
            return kind
    named = _compiled(_TYPE).search(text)
    return named["type"] if named and named["type"] not in _GENERIC_TYPES else ""


def is_about_infrastructure(error: str) -> bool:
    """Whether the error is about the machine or the network, rather than the code. When in doubt, it is the code."""
    text = error[:_MAX_LENGTH]
    # An assertion or a compiler may quote any words, such as the message that a test expected.
    if _compiled(_ABOUT_CODE).search(text) or _compiled(_COMPARES).search(text):
        return False
    return bool(_compiled(_INFRASTRUCTURE).search(text))
