// Included only by the code that cmake/verilate.cmake generates.
#pragma once

#include <unistd.h>
#include <verilated.h>
#if VM_COVERAGE
#include <verilated_cov.h>
#endif

#include "nvlsim/hardware/rtl/block.h"

namespace nvlsim {

template <class Model>
class VerilatedBlock final : public Block {
 public:
  VerilatedBlock(const char* module, std::vector<Pin> (*pins_of)(Model&)) : model_(&prepared(context_)) {
    adopt(module, pins_of(model_));
  }

  ~VerilatedBlock() override {
    model_.final();
#if VM_COVERAGE
    static int runs = 0;
    const std::string file =
        model_.modelName() + std::to_string(getpid()) + "_" + std::to_string(runs++) + ".dat";
    context_.coveragep()->write(file.c_str());
#endif
  }

  bool has_failed_an_assertion() const override { return context_.gotError(); }

 private:
  static VerilatedContext& prepared(VerilatedContext& context) {
    context.threads(1);
    context.fatalOnError(false);
    // Flip-flops start with noise, the same in every run, so that a missing reset shows.
    context.randReset(2);
    context.randSeed(1);
    return context;
  }

  void evaluate() override {
    Verilated::threadContextp(&context_);
    model_.eval();
  }

  VerilatedContext context_;
  Model model_;
};

}  // namespace nvlsim
