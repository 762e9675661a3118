//! Lists the devices and their limits.

use offload_rt::Device;

fn main() -> offload_rt::Result<()> {
    let current = Device::current()?;
    for (index, device) in Device::all()?.into_iter().enumerate() {
        let properties = device.properties();
        let mark = if device == current { '*' } else { ' ' };
        println!(
            "{mark} {index}: {} ({})",
            properties.name, properties.backend
        );
        if let (Some(architecture), Some(bytes)) =
            (&properties.architecture, properties.memory_bytes)
        {
            println!("     {architecture}, {} MiB", bytes >> 20);
        }
        println!(
            "     {} compute units; blocks of up to {} threads and {} bytes of shared memory",
            properties.compute_units, properties.max_threads_per_block, properties.max_shared_bytes,
        );
    }
    Ok(())
}
