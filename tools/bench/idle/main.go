// Command idle is the benchmark's baseline: an executable policy pack with the runtime settings of Truce's, and no
// policies.
package main

import (
	"context"
	"log"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/internal/analyzer/plugin"
)

type pack struct {
	rpc.UnimplementedAnalyzerServer
}

func (pack) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{}, nil
}

func (pack) GetAnalyzerInfo(context.Context, *emptypb.Empty) (*rpc.AnalyzerInfo, error) {
	return &rpc.AnalyzerInfo{Name: "idle", Version: "1.0.0"}, nil
}

func (pack) Analyze(context.Context, *rpc.AnalyzeRequest) (*rpc.AnalyzeResponse, error) {
	return &rpc.AnalyzeResponse{}, nil
}

func (pack) AnalyzeStack(context.Context, *rpc.AnalyzeStackRequest) (*rpc.AnalyzeResponse, error) {
	return &rpc.AnalyzeResponse{}, nil
}

func main() { log.Fatal(plugin.Serve(pack{})) }
