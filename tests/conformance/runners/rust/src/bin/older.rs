//! Written against `older.ds`. It must compile and run against the whole ledger too.

use ledger::*;

fn main() {
    if let Err(error) = run() {
        println!("{error:?}");
    }
}

fn run() -> Result<()> {
    let snapshots = echo_snapshots(&[Snapshot::new("a", 1).note("b")])?;
    let Snapshot { name, total, .. } = &snapshots[0];
    println!("{name} {total}");
    println!("{:.15}", lambda_with(LambdaOptions::new().from(5))?);
    let error = create("a")?.add(&[i64::MAX]).unwrap_err();
    match error.kind().unwrap() {
        Fault::BadArgument => println!("bad argument"),
        other => println!("kind {}", i32::from(other)),
    }
    Ok(())
}
