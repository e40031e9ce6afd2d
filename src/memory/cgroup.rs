//! The memory limit of the process's cgroup, under which a batch system or a container runs it.

use std::fs::read_to_string;
use std::path::Path;

use crate::fork::Setting;

const UNLIMITED: usize = isize::MAX as usize;

pub(super) fn memory_limit() -> usize {
    static LIMIT: Setting = Setting::new();
    LIMIT.get(|| lowest_limit(&read_to_string("/proc/self/cgroup").unwrap_or_default(), Path::new("/sys/fs/cgroup")))
}

/// The most memory that this process and those beside it can have in use.
pub(crate) fn host_capacity() -> usize {
    // SAFETY: zeroes are a valid value of this struct of integers, and the call only fills it in.
    let machine = unsafe {
        let mut machine = std::mem::zeroed::<libc::sysinfo>();
        (libc::sysinfo(&raw mut machine) == 0).then_some(machine)
    };
    let installed = machine.map(|machine| (machine.totalram + machine.totalswap) as usize * machine.mem_unit as usize);
    installed.unwrap_or(UNLIMITED).min(memory_limit())
}

/// Each line of `membership` is `number:controllers:path`, with no controllers in version 2. The limits of a cgroup's
/// ancestors hold for it too, and a container sees its own as the root's.
fn lowest_limit(membership: &str, mount: &Path) -> usize {
    let mut lowest = UNLIMITED;
    for line in membership.lines() {
        let Some((controllers, path)) = line.split_once(':').and_then(|(_, rest)| rest.split_once(":/")) else {
            continue;
        };
        let file = match controllers {
            "" => "memory.max",
            _ if controllers.split(',').any(|name| name == "memory") => "memory.limit_in_bytes",
            _ => continue,
        };
        for cgroup in Path::new(path).ancestors() {
            let text = read_to_string(mount.join(controllers).join(cgroup).join(file)).unwrap_or_default();
            lowest = lowest.min(text.trim().parse().unwrap_or(UNLIMITED));
        }
    }
    lowest
}

#[test]
fn the_lowest_limit_of_the_ancestors_holds_in_either_version() {
    let mount = std::env::temp_dir().join(format!("aether-cgroup-{}", std::process::id()));
    let files =
        [("job/memory.max", "3000\n"), ("job/step/memory.max", "max\n"), ("memory/memory.limit_in_bytes", "2000\n")];
    for (path, text) in files.map(|(path, text)| (mount.join(path), text)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    assert_eq!(lowest_limit("0::/job/step\n", &mount), 3000);
    assert_eq!(lowest_limit("5:cpu:/job\n4:memory:/docker/unseen\n", &mount), 2000);
    assert_eq!(lowest_limit("0::/\n", &mount), UNLIMITED);
    std::fs::remove_dir_all(mount).unwrap();
}
