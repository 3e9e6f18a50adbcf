"""The command `report`."""

from argparse import Namespace

import gxebridge as gx
from gxebridge.errors import InputError
from gxebridge.report.output import report_path
from gxebridge.support.output import check_replaceable


def run(arguments: Namespace) -> int:
    check_replaceable(report_path(arguments.out))
    results = [gx.load(path) for path in arguments.results]
    for path, result in zip(arguments.results, results, strict=True):
        if not isinstance(result, gx.Result):
            raise InputError(f"{path} holds a single fit. A report needs the result.gxe of an analysis.")
    print(f"Report: {gx.write_report(results, arguments.out, title=arguments.title)}")
    return 0
