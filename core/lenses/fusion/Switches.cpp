#include "core/lenses/fusion/Switches.h"

#include "core/base/Error.h"

#include <algorithm>

namespace fxlens::fusion {
namespace {

constexpr std::array<JitSwitchInfo, 8> JitSwitches{{
    {"profiling_executor", "Profiling executor", true, "_jit_set_profiling_executor",
     "Off, the legacy executor runs the old fuser."},
    {"profiling_mode", "Profiling mode", true, "_jit_set_profiling_mode",
     "Records the shapes that te and nvFuser need."},
    {"fuse_on_cpu", "Fuse on CPU", false, "_jit_override_can_fuse_on_cpu", "Forces te and old to take CPU tensors."},
    {"fuse_on_gpu", "Fuse on GPU", true, "_jit_override_can_fuse_on_gpu", "Lets te and old take CUDA tensors."},
    {"texpr_fuser", "Tensor-expression fuser", true, "_jit_set_texpr_fuser_enabled",
     "Gives the profiling executor te, or NNC."},
    {"nvfuser", "nvFuser", false, "_jit_set_nvfuser_enabled", "Takes CUDA tensors first, up to torch 2.1."},
    {"nvfuser_guard", "nvFuser guard mode", true, "_jit_set_nvfuser_guard_mode",
     "Checks a kernel's inputs. It changes no group."},
    {"nvfuser_fallback", "nvFuser fallback", true, "", "Runs a failed kernel unfused. It changes no group."},
}};

std::string lowerCase(std::string_view text)
{
    std::string lower(text);
    for (char& c : lower)
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
}

std::optional<JitSwitch> jitSwitchNamed(std::string_view name)
{
    const auto* found = std::ranges::find(JitSwitches, name, &JitSwitchInfo::name);
    return found == JitSwitches.end() ? std::nullopt
                                      : std::optional(static_cast<JitSwitch>(found - JitSwitches.begin()));
}

const inductor::Switch* inductorSwitchNamed(std::string_view name)
{
    const auto found = std::ranges::find(inductor::switches(), name, &inductor::Switch::name);
    return found == inductor::switches().end() ? nullptr : &*found;
}

bool truthOf(std::string_view name, std::string_view value)
{
    const std::string word = lowerCase(value);
    if (word == "true" || word == "on" || word == "1")
        return true;
    if (word == "false" || word == "off" || word == "0")
        return false;
    throw Error(concat(name, " takes true or false, not '", value, "'"));
}

/// Checks the name, and the value unless it is one of Inductor's numbers.
std::string normalValue(std::string_view name, std::string_view value)
{
    const inductor::Switch* ofInductor = inductorSwitchNamed(name);
    if (jitSwitchNamed(name) || (ofInductor && ofInductor->type == inductor::Switch::Type::Bool))
        return truthOf(name, value) ? "true" : "false";
    if (ofInductor)
        return toInteger(value) ? std::to_string(toInteger(value).value_or(0)) : lowerCase(value);
    if (name == DeviceSwitch) {
        if (std::ranges::count(DeviceNames, value) == 0)
            throw Error(concat("device takes cuda, cpu or auto, not '", value, "'"));
        return std::string(value);
    }
    std::vector<std::string> names;
    for (const JitSwitchInfo& known : JitSwitches)
        names.emplace_back(known.name);
    names.emplace_back(DeviceSwitch);
    for (const inductor::Switch& known : inductor::switches())
        names.emplace_back(known.name);
    throw Error(concat("there is no switch '", name, "'; the switches are ", join(names, ", ")));
}

} // namespace

std::span<const JitSwitchInfo> jitSwitches()
{
    return JitSwitches;
}

std::span<const Preset> presets()
{
    using enum JitSwitch;
    static const std::vector<Preset> all{
        {"te",
         "",
         "Tensor expressions",
         {{ProfilingExecutor, true}, {ProfilingMode, true}, {FuseOnCpu, false}, {FuseOnGpu, true}, {TexprFuser, true}}},
        {"old",
         "legacy",
         "The old fuser",
         {{ProfilingExecutor, false}, {ProfilingMode, false}, {FuseOnGpu, true}, {TexprFuser, false}}},
        {"set_jit_legacy",
         "",
         "The legacy executor",
         {{ProfilingExecutor, false}, {ProfilingMode, false}, {FuseOnGpu, true}}},
        {"nvfuser",
         "nvf",
         "Up to torch 2.1",
         {{NvfuserFallback, false},
          {TexprFuser, false},
          {ProfilingExecutor, true},
          {ProfilingMode, true},
          {FuseOnCpu, false},
          {FuseOnGpu, false},
          {NvfuserGuard, true},
          {Nvfuser, true}}},
        {InductorPreset, "", "torch.compile", {}},
    };
    return all;
}

const Preset& presetNamed(std::string_view name)
{
    std::vector<std::string> names;
    for (const Preset& preset : presets()) {
        if (!name.empty() && (preset.name == name || preset.alias == name))
            return preset;
        names.emplace_back(preset.name);
        if (!preset.alias.empty())
            names.emplace_back(preset.alias);
    }
    throw Error(concat("there is no fuser preset '", name, "'; the presets are ", join(names, ", ")));
}

Switches::Switches(const FusionSettings& settings)
{
    if (!settings.preset.empty()) {
        preset = &presetNamed(settings.preset);
        jit = preset->settings;
    }
    if (!settings.comparedPreset.empty())
        static_cast<void>(presetNamed(settings.comparedPreset));
    for (const auto& [name, given] : settings.switches) {
        const std::string value = normalValue(name, given);
        if (const auto key = jitSwitchNamed(name)) {
            const auto found = std::ranges::find(jit, *key, &JitSetting::key);
            (found == jit.end() ? jit.emplace_back() : *found) = JitSetting{*key, value == "true"};
        } else if (name == DeviceSwitch) {
            device = static_cast<DeviceChoice>(std::ranges::find(DeviceNames, value) - DeviceNames.begin());
        } else {
            inductor::setSwitch(inductor, name, value);
            setsInductor = true;
        }
    }
}

bool Switches::operator[](JitSwitch key) const
{
    const auto found = std::ranges::find(jit, key, &JitSetting::key);
    return found == jit.end() ? JitSwitches[static_cast<std::size_t>(key)].defaultValue : found->on;
}

FusionSettings withPreset(FusionSettings settings, std::string_view name)
{
    settings.preset = name.empty() ? name : presetNamed(name).name;
    std::erase_if(settings.switches, [](const auto& entry) {
        return jitSwitchNamed(entry.first).value_or(JitSwitch::FuseOnCpu) != JitSwitch::FuseOnCpu;
    });
    return settings;
}

FusionSettings withSwitch(FusionSettings settings, std::string_view name, std::string_view value)
{
    settings.switches[std::string(name)] = normalValue(name, value);
    static_cast<void>(Switches(settings));
    return settings;
}

std::string switchValue(const FusionSettings& settings, std::string_view name)
{
    if (const auto given = settings.switches.find(std::string(name)); given != settings.switches.end())
        return normalValue(name, given->second);
    if (const auto key = jitSwitchNamed(name))
        return Switches(settings)[*key] ? "true" : "false";
    const inductor::Switch* ofInductor = inductorSwitchNamed(name);
    return normalValue(name, ofInductor ? ofInductor->defaultValue : DeviceNames[0]);
}

} // namespace fxlens::fusion
