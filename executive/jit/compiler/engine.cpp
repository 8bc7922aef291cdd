// Chooses the traces that are worth their time, and has LLVM make machine code of them.
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/Local.h>

#include "executive/jit/compiler/emitter.h"
#include "executive/jit/library.h"

namespace lanewise::executive::jit {
namespace {

template <class T>
T checked(llvm::Expected<T> value) {
  if (!value) fail(ErrorKind::internal, "the JIT failed: {}", toString(value.takeError()));
  return std::move(*value);
}

void check(llvm::Error error) {
  if (error) fail(ErrorKind::internal, "the JIT failed: {}", toString(std::move(error)));
}

/// Keeps the traces that repay their cost and fit the budget, best first.
void keep_best(std::vector<Trace>& traces, const Request& request) {
  const double size = wave_lanes(request.profile.program.kernel.control) /
                      (request.level == numerics::VectorLevel::avx512 ? 64.0 : 32.0);
  const auto cost_of = [&](const Trace& trace) {
    return cost::trace +
           size * trace.size * (trace.end == nullptr ? cost::loop_operation : cost::operation);
  };
  const auto gain = [&](const Trace& trace) {
    return static_cast<double>(trace.samples) * request.runs * size * cost::saved_each_step;
  };
  std::ranges::sort(traces, std::greater{},
                    [&](const Trace& trace) { return gain(trace) / cost_of(trace); });
  double spent = cost::batch, gained = 0;
  std::erase_if(traces, [&](const Trace& trace) {
    if (gain(trace) < cost_of(trace) || spent + cost_of(trace) > request.budget) return true;
    spent += cost_of(trace);
    gained += gain(trace);
    return false;
  });
  if (gained < spent) traces.clear();
}

class Engine {
 public:
  std::shared_ptr<void> compile(const Request& request) {
    Profile& profile = request.profile;
    std::vector<Trace> traces = find_traces(profile, request.everything, lane_functions_);
    std::erase_if(traces, [](const Trace& trace) { return trace.head().bets == trace.bets(); });
    if (!request.everything) keep_best(traces, request);
    if (traces.empty()) return nullptr;

    llvm::TargetMachine& machine = machine_for(request.level);
    const std::vector<bool> uniform = uniform_registers(profile, lane_functions_);
    const llvm::orc::ResourceTrackerSP code = jit_->getMainJITDylib().createResourceTracker();
    // The model can be wrong severalfold, so the clock has the last word.
    const double deadline = seconds(CLOCK_THREAD_CPUTIME_ID) + request.budget;
    for (const Trace& trace : traces) {
      llvm::Module module(fmt::format("trace{}", names_++), context_);
      module.setDataLayout(machine.createDataLayout());
      module.setTargetTriple(machine.getTargetTriple());
      llvm::Function& function = declare(module);
      Emitter(function, trace, profile, uniform, lane_functions_).run();
      remove_unused(function);
      if (request.everything && verifyModule(module, &llvm::errs()))
        fail(ErrorKind::internal, "the JIT made invalid code");
      check(jit_->addObjectFile(code, checked(llvm::orc::SimpleCompiler(machine)(module))));

      Site& head = profile.sites[profile.index_of(trace.head().step)];
      head.compiled = checked(jit_->lookup(module.getName())).toPtr<Handler>();
      head.bets = trace.bets();
      if (!request.everything && seconds(CLOCK_THREAD_CPUTIME_ID) > deadline) break;
    }
    return {code.get(), [code](void*) { consumeError(code->remove()); }};
  }

 private:
  llvm::Function& declare(llvm::Module& module) {
    llvm::Type* pointer = llvm::PointerType::get(context_, 0);
    auto* type = llvm::FunctionType::get(
        llvm::Type::getVoidTy(context_),
        {pointer, pointer, llvm::Type::getInt64Ty(context_), pointer}, false);
    llvm::Function& function =
        *llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, module.getName(), module);
    // It has left the stack by the time any handler can throw.
    function.setDoesNotThrow();
    function.addFnAttr("prefer-vector-width", "512");
    // Each trace starts a page, and without this they would compete for the same sets of a cache.
    llvm::Type* padding =
        llvm::ArrayType::get(llvm::Type::getInt8Ty(context_), names_ * 576 % 4096);
    function.setPrefixData(llvm::Constant::getNullValue(padding));
    return function;
  }

  /// The emitter folds as it goes, so this is the only pass that the code needs.
  static void remove_unused(llvm::Function& function) {
    llvm::SmallVector<llvm::WeakTrackingVH> candidates;
    for (llvm::BasicBlock& block : function) {
      for (llvm::Instruction& instruction : block) {
        if (isInstructionTriviallyDead(&instruction)) candidates.push_back(&instruction);
      }
    }
    RecursivelyDeleteTriviallyDeadInstructions(candidates);
  }

  llvm::TargetMachine& machine_for(numerics::VectorLevel level) {
    std::unique_ptr<llvm::TargetMachine>& machine = machines_[level];
    if (machine) return *machine;
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::orc::JITTargetMachineBuilder target{llvm::Triple(llvm::sys::getProcessTriple())};
    target.setCPU(level == numerics::VectorLevel::avx512 ? "x86-64-v4" : "x86-64-v3")
        .addFeatures({"+fast-gather"})
        .setCodeModel(llvm::CodeModel::Small)
        .setRelocationModel(llvm::Reloc::PIC_)
        .setCodeGenOptLevel(llvm::CodeGenOptLevel::Less);
    target.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    if (!jit_) {
      jit_ = checked(llvm::orc::LLJITBuilder()
                         .setJITTargetMachineBuilder(target)
                         .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                         .setLinkProcessSymbolsByDefault(false)
                         .create());
    }
    return *(machine = checked(target.createTargetMachine()));
  }

  llvm::LLVMContext context_;
  LaneFunctions lane_functions_{context_};
  std::map<numerics::VectorLevel, std::unique_ptr<llvm::TargetMachine>> machines_;
  std::unique_ptr<llvm::orc::LLJIT> jit_;
  u64 names_ = 0;
};

std::shared_ptr<void> compile(const Request& request) {
  static auto* const engine = new Engine;  // Code may run while the process exits.
  return engine->compile(request);
}

}  // namespace
}  // namespace lanewise::executive::jit

lanewise::executive::jit::Compile* const lanewise_jit = lanewise::executive::jit::compile;
