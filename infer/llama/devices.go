package llama

import (
	"slices"
	"strings"

	yzma "github.com/hybridgroup/yzma/pkg/llama"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A device is something that llama.cpp can compute on.
type device struct {
	handle            yzma.GGMLBackendDevice
	kind              yzma.GGMLBackendDeviceType
	name, description string
}

func (d device) String() string { return d.name + " " + d.description }

func (d device) isGPU() bool {
	return d.kind == yzma.GGMLBackendDeviceTypeGPU || d.kind == yzma.GGMLBackendDeviceTypeIGPU
}

func listDevices(lib *library) (devices []device) {
	for i := range yzma.GGMLBackendDeviceCount() {
		handle := yzma.GGMLBackendDeviceGet(i)
		devices = append(devices, device{
			handle, lib.deviceType(handle), yzma.GGMLBackendDeviceName(handle),
			strings.TrimSpace(lib.deviceDescription(handle)),
		})
	}
	return devices
}

func ofKind(devices []device, kind yzma.GGMLBackendDeviceType) []device {
	return slices.DeleteFunc(slices.Clone(devices), func(d device) bool { return d.kind != kind })
}

// chooseGPUs returns those that are named, in that order, or llama.cpp's own choice.
func chooseGPUs(devices []device, names []string) (gpus []device, err error) {
	if len(names) == 0 {
		// llama.cpp turns to an integrated GPU only where there is no other.
		gpus = ofKind(devices, yzma.GGMLBackendDeviceTypeGPU)
		if len(gpus) == 0 {
			gpus = ofKind(devices, yzma.GGMLBackendDeviceTypeIGPU)
		}
		return gpus, nil
	}
	known := slices.DeleteFunc(slices.Clone(devices), func(d device) bool { return !d.isGPU() })
	for _, name := range names {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(known, func(d device) bool { return strings.EqualFold(d.name, name) })
		switch cpu := strings.EqualFold(name, "CPU"); {
		case cpu && len(names) > 1:
			return nil, usererr.Errorf("the device CPU must be named alone: " +
				"to share a model between a GPU and the CPU, limit the GPU's layers")
		case cpu:
		case i < 0 && len(known) == 0:
			return nil, usererr.Errorf("there is no device %q: the only one is CPU, "+
				"since this build of llama.cpp finds no GPU", name)
		case i < 0:
			return nil, usererr.Errorf("there is no device %q: choose from CPU, %s", name, describeDevices(known))
		case !slices.Contains(gpus, known[i]):
			gpus = append(gpus, known[i])
		}
	}
	return gpus, nil
}

func describeDevices(devices []device) string {
	var names []string
	for _, d := range devices {
		names = append(names, d.String())
	}
	return strings.Join(names, ", ")
}
