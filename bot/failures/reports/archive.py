"""The test reports in a zip file, such as a GitHub Actions artifact."""

import zlib
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from bot.failures.decoding import HEAD
from bot.failures.drafts import MAX_FAILURES, MAX_ID
from bot.failures.excerpts import one_line
from bot.failures.model import Reading
from bot.failures.reports import json_reports
from bot.failures.reports.json_reports import AllureResult, read_allure
from bot.failures.reports.xml import OverLimit, ReportLimits, read_xml

WHOLE_ARCHIVE = ""
"""The key of a reading whose problem concerns the archive itself."""
ALLURE_RESULTS = "*-result.json"
"""The key of the one reading of all of Allure's results."""
MAX_BYTES = 1024 * 1024 * 1024
MAX_REPORTS = 20_000
_MAX_INDEX = 16 * 1024 * 1024
_CHUNK = 256 * 1024
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, NotImplementedError, RuntimeError)


class _Spool(SpooledTemporaryFile[bytes]):
    def read(self, size: int = -1, /) -> bytes:
        """Read from the spool, but refuse a read larger than the limit on a zip file's index.

        `ZipFile` loads the whole index with one call, and then needs many times its size in memory.
        """
        if size > _MAX_INDEX:
            raise OverLimit("the zip file lists too many members")
        return super().read(size)


def read_archive(stream: BinaryIO) -> dict[str, Reading]:
    """Each report's reading, by its path in the archive. Other members are left out."""
    readings: dict[str, Reading] = {}
    with _Spool(max_size=_MAX_INDEX) as spool:
        while spool.tell() <= MAX_BYTES and (chunk := stream.read(_CHUNK)):
            spool.write(chunk)
        try:
            if spool.tell() > MAX_BYTES:
                raise OverLimit(f"the zip file is larger than {MAX_BYTES >> 30} GiB")
            with ZipFile(spool) as archive:
                _read_members(archive, readings)
        except OverLimit as refusal:
            readings[WHOLE_ARCHIVE] = Reading(problem=str(refusal))
        except _DAMAGE:
            readings[WHOLE_ARCHIVE] = Reading(problem="this is not a zip file, or a damaged one")
    return readings


def _read_members(archive: ZipFile, readings: dict[str, Reading]) -> None:
    limits, failures = ReportLimits(), 0
    members = [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith((".xml", ".trx", ".json")) and not member.filename.startswith("__MACOSX/")
    ]
    allure: list[AllureResult] = []
    try:
        for index, member in enumerate(members):
            if index >= MAX_REPORTS or limits.spent or failures > 5 * MAX_FAILURES:
                left_out = len(members) - index
                raise OverLimit(f"the zip file is too large to read whole; {left_out:,} reports were left out")
            if reading := _read_member(archive, member, limits, allure):
                readings[one_line(member.filename, MAX_ID)] = reading
                failures += len(reading.failures)
    finally:
        if allure:
            readings[ALLURE_RESULTS] = read_allure(allure)


def _read_member(archive: ZipFile, member: ZipInfo, limits: ReportLimits, allure: list[AllureResult]) -> Reading | None:
    # Python unpacks the other methods without a bound on one step's output.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        return Reading(problem="the report is packed with a method other than deflate")
    try:
        with archive.open(member) as packed:
            if member.filename.lower().endswith(".json"):
                return _read_json(packed, member.filename, limits, allure)
            return read_xml(iter(partial(packed.read, _CHUNK), b""), limits)
    except _DAMAGE:
        return Reading(problem="the report is damaged or encrypted in its zip file")


def _read_json(packed: IO[bytes], path: str, limits: ReportLimits, allure: list[AllureResult]) -> Reading | None:
    """Read a JSON member of an archive if it is a CTRF report, or add it to `allure` if it is one of Allure's results.

    Allure's results are read together later, since a test's attempts are in several. Most other JSON is no report.
    """
    data = packed.read(HEAD)
    is_allure = path.endswith("-result.json") and b'"uuid"' in data
    is_ctrf = json_reports.reader_for(data.decode(errors="replace")) is json_reports.read_ctrf
    if is_allure or is_ctrf:
        data += packed.read(json_reports.MAX_BYTES)
    limits.size -= len(data)
    if is_allure and not is_ctrf:
        try:
            allure.append(json_reports.parse(data, AllureResult))
        except ValueError as error:
            return Reading(problem=f"this is not a result of Allure's: {error}")
    return json_reports.read_ctrf(data) if is_ctrf else None
