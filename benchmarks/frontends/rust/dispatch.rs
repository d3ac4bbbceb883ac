//! Prints the best microseconds for one dispatch of saxpy.

use std::time::Instant;

use kernbind::{values, ProgramFormat, ProgramText};

const SOURCE: &str = "__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}";
const ROUNDS: u32 = 200;
const CALLS: u32 = 500;

fn main() -> kernbind::Result<()> {
    let device = kernbind::detect()?;
    let source = ProgramText::new(ProgramFormat::Cuda, SOURCE);
    let saxpy = device.compile(source)?.kernel("saxpy")?;
    let (x, y) = (device.zeros::<f32>(&[1000])?, device.zeros::<f32>(&[1000])?);
    let mut best = f64::INFINITY;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        for _ in 0..CALLS {
            saxpy.dispatch(&values![2.0, &x, &y, 1000], 4)?;
        }
        best = best.min(start.elapsed().as_secs_f64());
        device.synchronize()?;
    }
    println!("{:.3}", best * 1e6 / f64::from(CALLS));
    Ok(())
}
