//! Programs that depend on offload-rt-iter alone.

use crate::fixture::{Fixture, assert_mentions, bare_manifest, checkout, succeeds};
use crate::stand_in::StandIn;
use crate::tools;

fn fixture(name: &str, body: &str) -> Fixture {
    let dependency = format!(
        "offload-rt-iter.path = {:?}",
        checkout().join("crates/iter")
    );
    let fixture = Fixture::with_manifest(name, &bare_manifest(name, &dependency));
    fixture.write(
        "src/main.rs",
        &format!("use offload_rt_iter::prelude::*;\nfn main() {{\n{body}\n}}\n"),
    );
    fixture
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn a_chain_gets_device_code_and_without_it_runs_on_the_cpu() {
    let fixture = fixture(
        "chain",
        r#"print!("{} on {}", (1..=100_u32).into_gpu_iter().inclusive_scan(u32::wrapping_add).collect::<Vec<_>>()[99], Device::current().unwrap());"#,
    );
    assert_eq!(
        fixture.succeeds("run --gpu sm_90").stdout,
        "5050 on the CPU device"
    );
    let ptx: String = fixture
        .images()
        .into_iter()
        .map(|image| image.text)
        .collect();
    assert_mentions(
        &ptx,
        &[
            ".entry offload_rt_iter_algorithm_scan",
            ".maxnreg 80",
            "st.global.v4",
        ],
    );

    // Its kernels are all generic, so nothing but the crate itself tells the runtime that it has any.
    succeeds(fixture.program(env!("CARGO")).arg("build"));
    let mut command = tools::llvm(22).command(fixture.executable(), &[]);
    let printed = succeeds(
        StandIn::cuda()
            .apply(&mut command)
            .env_remove("OFFLOAD_RT_DEVICE"),
    );
    assert_eq!(printed.stdout, "5050 on the CPU device");
    assert_mentions(&printed.stderr, &["build it with `cargo offload`"]);
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn what_a_gpu_cannot_be_given_or_give_back_fails_the_build() {
    let fixture = fixture(
        "bad_chains",
        "let (table, mut data) = (std::collections::HashMap::from([(1, 2)]), vec![1_usize]);
        data.gpu_iter_mut().for_each(|x| *x = table[x]);
        vec![vec![1]].gpu_iter_mut().for_each(|row| row[0] = 2);
        drop(data.gpu_iter().map(|x| (x, 1)).collect::<Vec<_>>());
        [offload_rt_iter::offload_rt::Span::from(&mut data[..])].gpu_iter_mut().for_each(|it| _ = it.as_host_slice());",
    );
    let errors = fixture.fails("build --gpu sm_90");
    assert_mentions(
        &errors,
        &[
            "a raw pointer",
            "`table: ",
            "--> src/main.rs:4:",
            "--> src/main.rs:5:",
            "--> src/main.rs:6:",
        ],
    );
    assert_eq!(
        errors.matches("a pointer in data that is written").count(),
        3,
        "{errors}"
    );

    fixture.write(
        "src/main.rs",
        "use offload_rt_iter::prelude::*;\nfn main() {\n    _ = [1].gpu_iter().map(|x| x.to_string().len()).max();\n}\n",
    );
    assert_mentions(
        &fixture.fails("build --gpu sm_90"),
        &["allocates memory", "--> src/main.rs:3:"],
    );

    fixture.edit(
        "src/main.rs",
        "x.to_string().len()",
        "[*x].gpu_iter().sum::<i32>()",
    );
    assert_mentions(
        &fixture.fails("build --gpu sm_90"),
        &["takes a lock", "--> src/main.rs:3:"],
    );
}

#[test]
#[ignore = "needs the tools that scripts/test fetches"]
fn code_that_works_with_other_threads_fails_the_build() {
    // A build names at most ten places.
    let programs: [&[&str]; 2] = [
        &[
            "data.gpu_iter().for_each(|_| sync_threads());",
            "let _: Vec<_> = data.gpu_iter().map(|&x| shuffle_xor(x, 1)).collect();",
            "let _: Vec<_> = data.gpu_iter().copied().filter(|&x| ballot(x > 1) > 0).collect();",
            "let _: u32 = data.gpu_iter().map(|&x| warp_sum(x)).sum();",
            "data.gpu_iter().copied().reduce_with(|a, b| shuffle(a + b, 0));",
            "data.gpu_iter().min_by_key(|&&x| shuffle(x, 0));",
            "let _: Vec<_> = data.gpu_iter().copied().inclusive_scan(|a, b| shuffle(a + b, 0)).collect();",
            "let _: Vec<_> = data.gpu_iter().map(|&x| shuffle(x, 0)).inclusive_scan(u32::max).collect();",
            "data.gpu_sort_by_key(|&x| shuffle(x, 0));",
            "data.gpu_sort_by(|a, b| shuffle(*a, 0).cmp(b));",
        ],
        &[
            "struct Guard; impl Drop for Guard { fn drop(&mut self) { sync_threads() } } data.gpu_iter().map(|_| Guard).count();",
            "struct Twin; impl Clone for Twin { fn clone(&self) -> Self { sync_threads(); Self } } [Twin].gpu_iter().cloned().for_each(drop);",
            "#[derive(Clone, Copy)] struct Total; impl std::iter::Sum for Total { fn sum<I>(_: I) -> Self { sync_threads(); Self } } let _: Total = data.gpu_iter().map(|_| Total).sum();",
            "#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)] struct Key(u32); impl Ord for Key { fn cmp(&self, _: &Self) -> std::cmp::Ordering { ballot(true).cmp(&0) } } [Key(1), Key(2)].gpu_sort();",
        ],
    ];
    for lines in programs {
        let start = "use offload_rt_iter::offload_rt::kernel::*; let mut data = vec![1_u32, 2];";
        let fixture = fixture("cooperating", &format!("{start}\n{}", lines.join("\n")));
        let errors = fixture.fails("build --gpu sm_90");
        assert_mentions(&errors, &["in code that only some of its threads reach"]);
        for line in 4..4 + lines.len() {
            assert_mentions(&errors, &[&format!("--> src/main.rs:{line}:")]);
        }
    }
}
