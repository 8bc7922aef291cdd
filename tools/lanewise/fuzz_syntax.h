// The options of `lanewise fuzz` and `lanewise convert`. Only main.cpp includes this.
#pragma once

#include <CLI/CLI.hpp>

#include "fuzz.h"

namespace lanewise::command {

class FuzzSyntax {
 public:
  FuzzSyntax(CLI::App& app, CLI::Validator count) : count_(std::move(count)) {
    CLI::App& fuzz =
        *app.add_subcommand("fuzz", "Check a cast kernel on every input, or compare two");
    fuzz.require_subcommand(1)->footer(std::string(cast_examples) + "\n" + other_examples);
    cast_ =
        fuzz.add_subcommand("cast", "Compare a kernel (out, in, u32 n) with the exact conversion");
    cast_->footer(cast_examples);
    add(*cast_, "FILE", "", options_.files, "A module")->required()->expected(1);
    add_sweep(*cast_);
    diff_ =
        fuzz.add_subcommand("diff", "Compare two kernels, of either vendor, on the same inputs");
    diff_->footer(
        std::string(
            "An option of the kernels may be given twice, for A and then for B.\n\nExamples:\n") +
        other_examples);
    diff_->add_option("FILES", options_.files, "Two modules, A and B")
        ->type_name("")
        ->required()
        ->expected(2)
        ->allow_extra_args(false);
    add_sweep(*diff_);
    merge_ = fuzz.add_subcommand("merge", "Join the JSON reports of a sweep's shards");
    merge_->add_option("REPORTS", options_.files)->type_name("")->required();
    for (CLI::App* command : {cast_, diff_, merge_})
      add(*command, "--json", "FILE", options_.json,
          "Also write the report as JSON; - prints only that");
    add_convert(app);
  }

  /// Runs whichever of these commands was given.
  [[nodiscard]] std::optional<Exit> run() const {
    if (cast_->parsed() || diff_->parsed()) return fuzz_sweep(options_);
    if (merge_->parsed()) return fuzz_merge(options_);
    if (convert_->parsed()) return convert(convert_options_);
    return std::nullopt;
  }

 private:
  static constexpr const char* cast_examples =
      R"(Exit status: 0 all agree, 1 a mismatch, 2 bad usage.

Examples:
  lanewise fuzz cast casts.ptx --kernel to_fp8 --from f32 --to e4m3 --saturate
  lanewise fuzz cast casts.hsaco -k to_fp4 --from f32 --to e2m1 --packed --per-thread 8 --scale e8m0)";
  static constexpr const char* other_examples =
      R"(  lanewise fuzz diff casts.ptx casts.hsaco -k to_bf16 --from f32 --to bf16
  lanewise fuzz diff casts.ptx casts.ptx -k old -k new --from f16 --to e5m2 --shard 1/2 --json 1.json
  lanewise fuzz merge 1.json 2.json)";

  template <class T>
  static CLI::Option* add(CLI::App& app, const char* names, const char* value, T& to,
                          const char* help) {
    return app.add_option(names, to, help)->type_name(value)->allow_extra_args(false);
  }

  static void add_rules(CLI::App& app, fuzz::Options& rules) {
    add(app, "--round", "R", rules.round,
        "nearest_even (default), toward_zero, down, up, nearest_away or odd;\n"
        "or rn, rz, rm, rp, rna, ro");
    CLI::Option* overflow = add(app, "--overflow", "RULE", rules.overflow,
                                "special (infinity or NaN; default), saturate or saturate_finite");
    app.add_flag_callback(
           "--saturate", [&] { rules.overflow = "saturate"; }, "Short for --overflow saturate")
        ->excludes(overflow);
    app.add_flag("--flush-outputs", rules.flush_outputs, "A subnormal result becomes zero");
  }

  void add_sweep(CLI::App& app) {
    fuzz::Options& sweep = options_.sweep;
    app.option_defaults()->group("The cast");
    add(app, "--from", "TYPE", sweep.from, "A type as in `lanewise run --help`")->required();
    add(app, "--to", "TYPE", sweep.to, "Likewise")->required();
    add_rules(app, sweep);
    app.add_flag("--flush-inputs", sweep.flush_inputs, "A subnormal input counts as zero");
    add(app, "--nan", "RULE", sweep.nan,
        "any (default); or check the bits: propagate or canonical");
    add(app, "--scale", "FORMAT", sweep.scale, "The kernel takes a scale, such as e8m0 or f32");
    add(app, "--scale-op", "OP", sweep.scale_op, "divide (default when narrowing) or multiply");

    app.option_defaults()->group("The kernel");
    add(app, "-k,--kernel", "NAME", options_.kernels, "By its symbol or its C++ name");
    add(app, "-d,--device", "NAME", options_.devices,
        "(default: LANEWISE_DEVICE, or one that suits the module)");
    add(app, "--per-thread", "N", options_.per_thread,
        "Elements that a thread converts (default: 1)")
        ->transform(count_);
    app.add_flag("--packed", options_.packed,
                 "Codes of 4 or 6 bits lie end to end, the first lowest");
    add(app, "--params", "LIST", options_.params,
        "Its parameters (default: out,in,n), from: out, in, n, threads,\n"
        "scales (a pointer), scale, scale:f32, or a constant");
    add(app, "-b,--block", "N", options_.blocks, "Threads (default: what it requires, or 256)")
        ->transform(count_);
    add(app, "--shared", "BYTES", options_.shared, "Dynamic shared memory")->transform(count_);

    app.option_defaults()->group("The cases");
    CLI::Option* quick = app.add_flag_callback(
        "--quick", [&] { sweep.effort = "quick"; },
        "Of a 32-bit source, only edges and some random inputs");
    app.add_flag_callback(
           "--exhaustive", [&] { sweep.effort = "exhaustive"; },
           "Every input, under every scale, in each of a thread's elements")
        ->excludes(quick);
    add(app, "--samples", "N", sweep.samples, "Random inputs, where not all are tried")
        ->transform(count_);
    add(app, "--seed", "N", sweep.seed, "Of the random inputs (default: 0)")->transform(count_);
    add(app, "--only-input", "LIST", sweep.only_inputs, "Only these values, or 0x codes")
        ->delimiter(',');
    add(app, "--only-scale", "LIST", sweep.only_scales, "Only these scales")->delimiter(',');
    add(app, "--shard", "I/N", options_.shard, "Only the Ith of N parts, counting from 1");
    app.option_defaults()->group("Options");
  }

  void add_convert(CLI::App& app) {
    convert_ = app.add_subcommand("convert", "Show a value in each format, or a format's table");
    convert_->footer(
        "Examples:\n  lanewise convert 126.24\n  lanewise convert f32:0x3f880001 --to e4m3,f16\n"
        "  lanewise convert --table e2m1");
    convert_->add_option("VALUES", convert_options_.values, "NUMBER, TYPE:NUMBER or TYPE:0xBITS")
        ->type_name("");
    add(*convert_, "--from", "TYPE", convert_options_.rules.from,
        "The type of values that name none");
    add(*convert_, "--to", "FORMATS", convert_options_.to, "(default: all)")->delimiter(',');
    add_rules(*convert_, convert_options_.rules);
    add(*convert_, "--table", "FORMAT", convert_options_.table, "List every code of a format");
  }

  CLI::Validator count_;
  FuzzOptions options_;
  ConvertOptions convert_options_;
  CLI::App *cast_, *diff_, *merge_, *convert_ = nullptr;
};

}  // namespace lanewise::command
