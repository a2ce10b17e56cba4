#version 330
// Before 4.0, `precise` comes with an extension or not at all.
#extension GL_ARB_gpu_shader5 : enable
#ifndef GL_ARB_gpu_shader5
#define precise
#endif
