//! A particle simulation in Rust that grows its arrays, then splits them over the GPUs, or over the CPU without any.

use aether::{Array, DType, Device, Item, Op, Order, PartitionedArray, Side};

fn main() -> aether::Result {
    let item = Item::new(DType::F64, &[3])?;
    let (mut position, mut velocity) = (Array::new(item, 0, Device::CPU)?, Array::new(item, 0, Device::CPU)?);
    for k in 0..1000 {
        position.push(&[f64::from(k), 0.0, 100.0])?;
        velocity.push(&[1.0, 2.0, -5.0])?;
    }

    for vx in velocity.view_mut(Side::Host)?.select(0, 0)?.into_slice::<f64>()? {
        *vx += 2.0;
    }

    let devices = match aether::cuda::device_count() {
        Ok(gpus) => [Device::cuda(0), Device::cuda(1 % gpus as i32)],
        Err(_) => [Device::CPU; 2],
    };
    let split = |array: &Array| -> aether::Result<PartitionedArray> {
        let mut parts = PartitionedArray::new(item, array.len(), &devices, 32, None)?;
        parts.scatter_from(array.view(Side::Host)?, Order::BLOCKING)?;
        Ok(parts)
    };
    let (mut xs, vs) = (split(&position)?, split(&velocity)?);
    for part in 0..devices.len() {
        xs.view_mut(part)?.update(Op::AddScaled, Some(vs.view(part)?), 2.0, Order::BLOCKING)?;
    }
    xs.gather_into(position.view_mut(Side::Host)?, Order::BLOCKING)?;

    let last = position.view(Side::Host)?.select(1, 999)?;
    println!("{last:?}\n{}", aether::memory::stats(Device::CPU)?);
    assert_eq!(last.to_vec::<f64>()?, [1005.0, 4.0, 90.0]);
    Ok(())
}
