"""Tells whether a file is on a file system that other machines may share."""

from pathlib import Path

import psutil

_NETWORKED = {
    *("nfs", "nfs4", "cifs", "smb3", "afs", "lustre", "gpfs", "beegfs", "panfs", "wekafs"),
    *("ceph", "gfs2", "ocfs2", "fuse.ceph-fuse", "fuse.glusterfs", "fuse.sshfs"),
}


def network_file_system(path: Path) -> str | None:
    """Its type, such as nfs4, or None for a local one."""
    real = path.resolve()
    # Of two mounts at one place, the later hides the earlier.
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    kind = next((kinds[place] for place in (real, *real.parents) if place in kinds), None)
    return kind if kind in _NETWORKED else None
