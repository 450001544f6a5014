#pragma once

#include "core/settings/FusionSettings.h"
#include "core/torch/inductor/Inductor.h"

#include <array>

/// The parts of the fusion lens.
namespace fxlens::fusion {

/// The switches of TorchScript's fusers.
enum class JitSwitch : std::uint8_t {
    ProfilingExecutor,
    ProfilingMode,
    FuseOnCpu,
    FuseOnGpu,
    TexprFuser,
    Nvfuser,
    NvfuserGuard,
    NvfuserFallback,
};

struct JitSwitchInfo {
    std::string_view name; ///< As `--set` spells it.
    std::string_view title;
    bool defaultValue;
    std::string_view setter; ///< The function of `torch._C`. Empty for the one that is an environment variable.
    std::string_view explanation;
};

struct JitSetting {
    JitSwitch key;
    bool on;
};

struct Preset {
    std::string_view name;  ///< As `--fuser` spells it.
    std::string_view alias; ///< Another name for it, or empty.
    std::string_view title;
    std::vector<JitSetting> settings; ///< In the order in which timm makes the calls.
};

constexpr std::string_view InductorPreset = "inductor";
constexpr std::string_view DeviceSwitch = "device";
/// The values of the device switch, in the order of DeviceChoice.
constexpr std::array<std::string_view, 3> DeviceNames{"auto", "cpu", "cuda"};
enum class DeviceChoice : std::uint8_t { AsInFile, Cpu, Cuda };

/// In the order of JitSwitch.
[[nodiscard]] std::span<const JitSwitchInfo> jitSwitches();
[[nodiscard]] std::span<const Preset> presets();
/// Finds a preset by its name or alias. Throws Error, which lists the valid names, if there is none.
[[nodiscard]] const Preset& presetNamed(std::string_view name);

/// What settings come to: PyTorch's defaults, then the preset, then the single switches.
struct Switches {
    /// Throws Error, which says what is valid, for an unknown preset, switch or value.
    explicit Switches(const FusionSettings& settings);

    [[nodiscard]] bool operator[](JitSwitch key) const;

    const Preset* preset = nullptr; ///< Null if none is chosen.
    std::vector<JitSetting> jit;    ///< Each that is set, once: those of the preset in its order, then the others.
    inductor::Config inductor;
    bool setsInductor = false;
    DeviceChoice device = DeviceChoice::AsInFile;
};

/// Chooses a preset. The device, `fuse_on_cpu` and Inductor's switches stay, since they describe where the model
/// runs and not which fuser it gets. The other single switches go. An empty name chooses none. Throws as Switches does.
[[nodiscard]] FusionSettings withPreset(FusionSettings settings, std::string_view name);
/// Sets one switch, and keeps its value in normal spelling. Throws as Switches does.
[[nodiscard]] FusionSettings withSwitch(FusionSettings settings, std::string_view name, std::string_view value);
/// What a switch comes to, in normal spelling. Throws as Switches does.
[[nodiscard]] std::string switchValue(const FusionSettings& settings, std::string_view name);

} // namespace fxlens::fusion
