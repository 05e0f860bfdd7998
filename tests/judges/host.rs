//! The child process: an OpenCL host program that does what a launch file says.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::time::Instant;
use std::{fs, ptr};

use hlsport::launch::{Argument, Launch, LaunchFile, Value};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

/// The environment variable that names a job's folder, and the files there.
pub const JOB_FOLDER: &str = "HLSPORT_JUDGE_JOB";
pub const SOURCE: &str = "job.cl";
pub const LAUNCH: &str = "job.launch.toml";
/// The seconds that building and running took.
pub const TIMES: &str = "times.json";

#[test]
#[ignore = "the other tests start it as a child process"]
fn host() {
    serve_if_child();
    panic!("there is no job");
}

/// Never returns if this process was started for a job.
pub fn serve_if_child() {
    if let Some(folder) = std::env::var_os(JOB_FOLDER) {
        panic!("{}", run(Path::new(&folder)).unwrap_err());
    }
}

/// Ends the process when it is done, since releasing a program waits for its autorun kernels.
fn run(folder: &Path) -> Result<std::convert::Infallible, Box<dyn Error>> {
    let device = Device::new(*get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("there is no device")?);
    let context = Context::from_device(&device)?;
    let source = fs::read_to_string(folder.join(SOURCE))?;
    let started = Instant::now();
    let program = Program::create_and_build_from_source(&context, &source, "-cl-std=CL1.2")?;
    let build = started.elapsed();

    let file = LaunchFile::read(&folder.join(LAUNCH))?;
    let mut arrays = file.arrays(0, u64::MAX)?;
    let mut buffers = Vec::new();
    for array in &mut arrays {
        let (size, bytes) = (array.bytes.len(), array.bytes.as_mut_ptr());
        // SAFETY: `size` bytes are copied from `bytes` during the call.
        buffers.push(unsafe { Buffer::<u8>::create(&context, CL_MEM_COPY_HOST_PTR, size, bytes.cast())? });
    }

    let mut queues = BTreeMap::new();
    for number in file.launches.iter().map(|launch| launch.queue).chain([0]) {
        queues.insert(number, CommandQueue::create_default(&context, 0)?);
    }
    let (mut kernels, started) = (Vec::new(), Instant::now());
    for launch in &file.launches {
        kernels.push(enqueue(launch, &program, &device, &buffers, &queues[&launch.queue])?);
    }
    queues.values().try_for_each(CommandQueue::finish)?;
    fs::write(
        folder.join(TIMES),
        serde_json::to_vec(&[build, started.elapsed()].map(|time| time.as_secs_f64()))?,
    )?;

    for ((array, buffer), named) in arrays.iter_mut().zip(&buffers).zip(&file.buffers) {
        // SAFETY: the read blocks, and the buffer is as long as the array.
        unsafe { queues[&0].enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut array.bytes, &[])? };
        array.write(&folder.join(format!("{}.npy", named.name)))?;
    }
    // SAFETY: nothing is left to flush. Plain `exit` would run the emulator's destructors under live threads.
    unsafe { _exit(0) }
}

unsafe extern "C" {
    fn _exit(status: i32) -> !;
}

fn enqueue(
    launch: &Launch,
    program: &Program,
    device: &Device,
    buffers: &[Buffer<u8>],
    queue: &CommandQueue,
) -> Result<Kernel, Box<dyn Error>> {
    let kernel = Kernel::create(program, &launch.kernel)?;
    for (index, argument) in (0..).zip(&launch.arguments) {
        // SAFETY: each call copies as many bytes as it is given, and OpenCL checks that size.
        unsafe {
            match argument {
                Argument::Buffer(buffer) => kernel.set_arg(index, &buffers[*buffer].get())?,
                Argument::Local(size) => kernel.set_arg_local_buffer(index, *size as usize)?,
                Argument::Value(Value::Bytes(bytes)) => {
                    set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                        .map_err(opencl3::error_codes::ClError)?;
                }
                other => return Err(format!("{other:?} is not given as bytes").into()),
            }
        }
    }
    let sizes = |sizes: &Vec<u64>| sizes.iter().map(|&size| size as usize).collect::<Vec<_>>();
    let required = kernel.get_compile_work_group_size(device.id())?.iter().map(|&size| size.max(1)).collect();
    let (global, local) = (sizes(&launch.global), launch.local.as_ref().map_or(required, sizes));
    let dimensions = global.len() as u32;
    // SAFETY: both lists have a size for each dimension, and every argument is set.
    unsafe {
        queue.enqueue_nd_range_kernel(
            kernel.get(),
            dimensions,
            ptr::null(),
            global.as_ptr(),
            local.as_ptr(),
            &[],
        )?;
    }
    queue.flush()?;
    Ok(kernel)
}
