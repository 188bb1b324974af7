"""Passes a T4 through to a VM, without Pulumi. Prints the steps; --apply carries them out.

VSPHERE_USER=... VSPHERE_PASSWORD=... python attach_gpu.py VCENTER HOST VM --apply
"""

import argparse
import os
import sys

import vsphere

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("vcenter")
parser.add_argument("host")
parser.add_argument("vm")
parser.add_argument("--ca-file", help="for a certificate that the system does not trust")
parser.add_argument("--apply", action="store_true")
given = parser.parse_args()

user, password = os.getenv("VSPHERE_USER"), os.getenv("VSPHERE_PASSWORD")
if not user or not password:
    parser.error("set VSPHERE_USER and VSPHERE_PASSWORD")

request = vsphere.Request(
    owner="attach-gpu", vms=[given.vm], hosts=[given.host], gpu=vsphere.Gpu("T4", memory_gib=16)
)
try:
    with vsphere.connect(given.vcenter, user, password, ca_file=given.ca_file) as vcenter:
        steps = vsphere.plan_attach(vcenter, request).steps
        if not steps:
            print("Nothing to do")
        elif given.apply:
            vsphere.apply(vcenter, steps, progress=print)
        else:
            print(*steps, sep="\n")
except vsphere.VsphereError as error:
    sys.exit(str(error))
