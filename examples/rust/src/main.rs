//! Compile a kernel, run it, and check the result: on a GPU if there is one, else on the CPU.

use kernbind::{values, ProgramFormat, ProgramText};

const SOURCE: &str = "
    __global__ void saxpy(float a, const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }";

fn main() -> kernbind::Result<()> {
    let device = kernbind::detect()?;
    let program = device.compile(ProgramText::new(ProgramFormat::Cuda, SOURCE))?;
    let saxpy = program.kernel("saxpy")?;

    let ramp: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    let x = device.from_array(&ramp)?;
    let y = device.zeros::<f32>(&[1000])?;
    let groups = kernbind::workgroup_count(1000)?;
    saxpy
        .dispatch(&values![2.0, &x, &y, 1000], groups)?
        .wait()?;

    // A wrong argument is refused before anything runs.
    let doubles = device.zeros::<f64>(&[1000])?;
    let refused = saxpy.dispatch(&values![2.0, &doubles, &y, 1000], groups);
    println!("Refused, as it should be: {}", refused.unwrap_err());

    let expected: Vec<f32> = ramp.iter().map(|x| 2.0 * x).collect();
    assert_eq!(y.read()?, expected);
    println!("{} values correct on {}", y.size()?, device.name()?);
    Ok(())
}
