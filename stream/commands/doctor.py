"""`mien doctor`"""

from argparse import Namespace
from collections.abc import Iterator

from mien.errors import MienError
from mien.settings import Settings
from stream.doctor.findings import Finding, fault
from stream.doctor.kafka import KafkaChecks, awaits_local_broker, check_local_broker
from stream.doctor.machine import check_folder, check_model, check_port
from stream.folders import state_folder


def run(args: Namespace, settings: Settings) -> int:
    sound = [
        _report("model", check_model(settings)),
        _report("folder", check_folder(state_folder(args.data_dir, settings))),
        _report("port", check_port(args.host, args.port, settings)),
    ]
    if awaits_local_broker(settings):
        sound.append(_report("broker", check_local_broker()))
    elif _report("broker", (kafka := KafkaChecks(settings)).broker()):
        checks = {"topics": kafka.topics(), "workers": kafka.workers(), "events": kafka.rejections()}
        sound += [_report(*check) for check in checks.items()]
    else:
        return 1
    return int(not all(sound))


def _report(subject: str, check: Iterator[Finding]) -> bool:
    """Print what the check finds. True if that is no fault."""
    findings: list[Finding] = []
    try:
        findings.extend(check)
    except MienError as error:
        findings.append(fault(str(error)))
    for finding in findings:
        print(f"{finding.level:<8}{subject:<9}{finding.text}", flush=True)
    return all(finding.level != "fault" for finding in findings)
