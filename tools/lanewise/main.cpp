// The command line.
#include <CLI/CLI.hpp>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "commands.h"
#include "exec.h"
#include "fuzz_syntax.h"

namespace lanewise::command {
namespace {

constexpr const char* overview = R"(Examples:
  lanewise inspect saxpy.ptx
  lanewise run saxpy.ptx --block 8 s32:8 f32:2.5 'x=f32[8]:iota' 'y=f32[8]:ones'

`lanewise run --help` describes the arguments.

Exit status:
  0 success      2 bad option, argument or input file    4 the kernel faulted
  1 a mismatch   3 invalid or unsupported module         5 an output cannot be written)";

constexpr const char* run_help = R"(Arguments, one for each of the kernel's parameters:
  f32:2.5  s32:-7  e4m3:0x38    a scalar; 0x gives its bits
  1024                          a scalar of the type that the parameter declares
  f32[64,32]                    a buffer of zeros
  f32[64]:ones  f32[64]:0.5     a buffer of one value
  f32[64]:iota  :iota:1,0.5     0, 1, 2 and so on, or with a start and a step
  f16[64]:random  :random:0,9   uniform: floats in -1 to 1, any integer, or a range
  s32:1,2,3                     a buffer of these values
  a.npy  bf16:a.npy             a NumPy file, as it is or as this type
  f32:a.bin                     a file of raw memory
  '{s32:4 f32[8]:iota}'         a structure with these fields
  NAME=...                      names a buffer; otherwise its position does, from 0

Types:
  u8 s8 u16 s16 u32 s32 u64 s64 f64 f32 tf32 f16 bf16 e4m3 e5m2 e4m3fnuz e5m2fnuz
  e2m3 e3m2 e2m1 e8m0 ue4m3, and with two to a byte: u4x2 s4x2 e2m1x2

With no --print, --save or --expect, the buffers that the kernel changed are shown in short.
With several devices they are compared, and DEVICE@ before an argument or an option's value
gives it to that device alone.

Examples:
  lanewise run saxpy.ptx -b 8 s32:8 f32:2.5 'x=f32[8]:iota' 'y=f32[8]:ones' --print y
  lanewise run gemm.hsaco -g 4,4 -b 64 e4m3fnuz:a.npy e4m3fnuz:b.npy 'c=f32[64,64]' --save c=c.npy
  lanewise run softmax.ptx -g 32 x.npy 'y=f16[32,512]' --expect y=y.npy --ulps 1
  lanewise run k.ptx -d sm_90 -d gfx942=k.hsaco -b 32 -b gfx942@64 a.npy 'c=f32[16,16]')";

/// CLI11 alone would read 010 as octal and -1 as the largest unsigned number.
std::string check_count(std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos || text.size() > 18)
    return fmt::format("'{}' is not a whole number of up to 18 digits", text);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  return {};
}

std::string check_tolerance(const std::string& text) {
  const long double value = parse_number(text).value_or(-1);
  return value >= 0 && std::isfinite(value) ? "" : fmt::format("'{}' is not a tolerance", text);
}

template <class Kernels>
void add_module_options(CLI::App& app, std::string& file, Kernels& kernel) {
  app.add_option("FILE", file, "PTX, or an AMD code object, offload bundle or assembly text")
      ->required()
      ->type_name("");
  app.add_option("-k,--kernel", kernel, "The kernel, by its symbol or its C++ name")
      ->type_name("NAME")
      ->allow_extra_args(false);
}

CLI::App& add_run(CLI::App& app, RunOptions& options) {
  CLI::App& run =
      *app.add_subcommand("run", "Launch a kernel, and print, save or check its output");
  run.footer(run_help);
  add_module_options(run, options.file, options.kernels);
  run.add_option("ARGUMENTS", options.arguments, "See below")->type_name("");
  const CLI::Validator count(check_count, ""), tolerance(check_tolerance, "");
  const auto add = [&](const char* names, const char* value, auto& to, const char* help) {
    return run.add_option(names, to, help)->type_name(value)->allow_extra_args(false);
  };
  add("-g,--grid", "X[,Y[,Z]]", options.grids, "Blocks (default: 1)");
  add("-b,--block", "X[,Y[,Z]]", options.blocks,
      "Threads (default: what the kernel requires, or 1)");
  add("--cluster", "X[,Y[,Z]]", options.clusters,
      "Blocks in a cluster (default: the kernel's own)");
  run.add_flag("--cooperative", options.cooperative, "Keep all blocks resident, for grid.sync()");
  add("--shared", "BYTES", options.shared_sizes, "Dynamic shared memory");
  add("-d,--device", "NAME[=FILE]", options.devices,
      "sm_80, sm_89, sm_90, sm_100, sm_120, gfx942 or gfx950\n"
      "(default: LANEWISE_DEVICE, or one that suits the module)\n"
      "Repeat it to compare devices; FILE is that device's own module");
  add("--variable", "NAME=VALUES", options.variables,
      "Set a module variable; NAME=TYPE only makes it a buffer");
  add("--seed", "N", options.seed, "Of the random fills (default: 0)")->transform(count);
  add("-p,--print", "BUFFER", options.prints, "Print all of a buffer");
  run.add_flag("--hex", options.hexadecimal, "Print bits instead of values");
  add("-s,--save", "BUFFER=FILE", options.saves, "Save it as .npy, or under another suffix raw");
  add("-e,--expect", "BUFFER=VALUES", options.expectations,
      "Compare it, bit for bit unless a tolerance is given");
  add("--atol", "X", options.tolerance.absolute, "Absolute tolerance")->check(tolerance);
  add("--rtol", "X", options.tolerance.relative, "Relative tolerance")->check(tolerance);
  add("--ulps", "N", options.tolerance.ulps, "Tolerance in units of the last place")
      ->transform(count);
  add("--report", "precision[=FILE]", options.reports,
      "Count overflows, underflows and NaNs, and measure errors;\nFILE gets an HTML page");
  add("--trace", "[BLOCK:]THREADS", options.traces,
      "Print what these threads run, as in 3, 0-3,32 or 2,1:5");
  return run;
}

CLI::App& add_inspect(CLI::App& app, InspectOptions& options) {
  CLI::App& inspect =
      *app.add_subcommand("inspect", "List kernels, parameters and unsupported instructions");
  inspect.footer("Example:\n  lanewise inspect kernels.ptx --kernel saxpy --ir");
  add_module_options(inspect, options.file, options.kernel);
  inspect.add_flag("--ir", options.ir, "Print the IR that each kernel runs as");
  return inspect;
}

CLI::App& add_exec(CLI::App& app, ExecOptions& options) {
  CLI::App& exec = *app.add_subcommand("exec", "Run a program with Lanewise as its GPU");
  exec.footer("Example:\n  lanewise exec --device sm_90 -- pytest tests");
  exec.add_option("-d,--device", options.device, "As for `run`")->type_name("NAME");
  exec.add_flag("--force", options.force, "Run a program that seems impossible to serve");
  exec.add_option("COMMAND", options.command, "The program and its arguments")
      ->required()
      ->type_name("");
  exec.positionals_at_end();
  return exec;
}

Exit dispatch(int count, char** words) {
  CLI::App app("Runs NVIDIA and AMD GPU kernels on the CPU, bit for bit.", "lanewise");
  app.set_version_flag("--version", "lanewise " LANEWISE_VERSION);
  app.require_subcommand(0, 1)->footer(overview);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("lanewise: {}\nAdd --help for usage and examples.\n", error.what());
  });
  RunOptions run_options;
  InspectOptions inspect_options;
  const CLI::App& run_command = add_run(app, run_options);
  const CLI::App& inspect_command = add_inspect(app, inspect_options);
  ExecOptions exec_options;
  const CLI::App& exec_command = add_exec(app, exec_options);
  FuzzSyntax fuzz_commands(app, CLI::Validator(check_count, ""));
  std::string instruction;
  CLI::App& coverage_command =
      *app.add_subcommand("coverage", "List each device's instructions, and how exact they are");
  coverage_command.footer("Example:\n  lanewise coverage cvt");
  coverage_command.add_option("NAME", instruction, "The start of an instruction's name")
      ->type_name("");
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::success : Exit::bad_usage;
  }
  if (run_command.parsed()) return run(run_options);
  if (inspect_command.parsed()) return inspect(inspect_options);
  if (exec_command.parsed()) {
    // CLI11 takes a word such as [a,b] for a list, so the command comes from the words themselves.
    const auto length =
        std::ranges::count(exec_command.parse_order(), exec_command.get_option("COMMAND"));
    exec_options.command.assign(words + count - length, words + count);
    return exec(exec_options);
  }
  if (const std::optional<Exit> status = fuzz_commands.run()) return *status;
  if (coverage_command.parsed()) return coverage(instruction);
  fmt::print(stderr, "{}", app.help());
  return Exit::bad_usage;
}

Exit exit_for(ErrorKind kind) {
  using enum ErrorKind;
  switch (kind) {
    case invalid_value:
    case not_found:
    case out_of_memory:
    case out_of_resources:
    case grid_too_large:
    case invalid_cluster:
      return Exit::bad_usage;
    case invalid_ptx:
    case invalid_image:
    case wrong_target:
    case unsupported:
      return Exit::bad_module;
    case internal:
      return Exit::internal_error;
    default:
      return Exit::kernel_fault;
  }
}

Exit report(const std::exception& error, Exit status) {
  std::fflush(stdout);
  std::fprintf(stderr, "lanewise: %s\n", error.what());
  return status;
}

Exit run_safely(int count, char** words) {
  try {
    const Exit status = dispatch(count, words);
    flush_output();
    return status;
  } catch (const Error& error) {
    return report(error, exit_for(error.kind()));
  } catch (const std::system_error& error) {
    return report(error, Exit::cannot_write);
  } catch (const std::bad_alloc&) {
    return report(std::runtime_error("the host is out of memory"), Exit::bad_usage);
  } catch (const std::exception& error) {
    return report(error, Exit::internal_error);
  }
}

}  // namespace

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write standard output");
}

}  // namespace lanewise::command

int main(int count, char** words) {
  // A file size limit should fail a write, which is cleaned up, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(lanewise::command::run_safely(count, words));
}
