package deaths

import (
	"log"
	"testing"
	"time"
)

func TestPanics(t *testing.T) {
	var prices map[string]int
	prices["apple"] = 1
}

func TestBackground(t *testing.T) {
	go func() { panic("the worker gave up") }()
	time.Sleep(time.Second)
}

func TestHangs(t *testing.T) { time.Sleep(time.Minute) }

func TestExits(t *testing.T) { log.Fatal("no configuration file") }

func TestRaces(t *testing.T) {
	total, done := 0, make(chan bool)
	go func() { total++; done <- true }()
	total++
	<-done
}
