cuvet_nvcc(libsaxpy.so saxpy.cu -shared -Xcompiler -fPIC
           -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80
           -gencode arch=compute_90,code=[sm_90,compute_90])
add_custom_target(cuvet_examples ALL DEPENDS libsaxpy.so)
